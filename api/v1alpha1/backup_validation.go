package v1alpha1

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The defaults and limits of backups.
const (
	DefaultBackupInterval = 5 * time.Second
	DefaultSnapshotEvery  = 24 * time.Hour
	DefaultRetentionAge   = 7 * 24 * time.Hour
	MaxBackupInterval     = time.Hour
	MaxRecipients         = 8
	maxBackupText         = 2048
)

var (
	storeURLPattern  = regexp.MustCompile(`^((s3|gs|azblob)://[a-z0-9][-a-z0-9._]*([/?].*)?|file:///[^?]+)$`)
	recipientPattern = regexp.MustCompile(`^age1[0-9a-z]{58,}$`)
	restoreIDPattern = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9_.:]{0,62}$`)
)

func (s *BackupSettings) validateBackups(at *field.Path) field.ErrorList {
	var errs field.ErrorList
	if s.Backup != nil {
		errs = s.Backup.validate(at.Child("backup"))
	}
	if from := s.RestoreFrom; from != nil {
		errs = slices.Concat(errs, from.Store.validate(at.Child("restoreFrom")), from.RestorePoint.validate(at.Child("restoreFrom")),
			from.As.validate(at.Child("restoreFrom", "as"), s.Backup != nil))
		if choices := []RestoredCredentials{InheritCredentials, FreshCredentials}; from.Credentials != "" && !slices.Contains(choices, from.Credentials) {
			errs = append(errs, field.NotSupported(at.Child("restoreFrom", "credentials"), from.Credentials, choices))
		}
	}
	if s.Restore != nil {
		errs = append(errs, s.Restore.Validate(at.Child("restore"), s.Backup != nil)...)
	}
	return errs
}

// Validate says what is wrong with the URL. The URL is left out, since a wrong one may hold a password.
func (u StoreURL) Validate(at *field.Path) field.ErrorList {
	if parsed, err := url.Parse(string(u)); err != nil || len(u) > maxBackupText || !storeURLPattern.MatchString(string(u)) || parsed.Fragment != "" {
		return field.ErrorList{field.Invalid(at, field.OmitValueType{}, "use s3://BUCKET/PATH, gs://BUCKET/PATH, azblob://CONTAINER/PATH or file:///PATH, with no credentials in it")}
	}
	return nil
}

func (s *Store) validate(at *field.Path) field.ErrorList {
	errs := s.URL.Validate(at.Child("url"))
	if s.SecretName != "" && len(validation.IsDNS1123Subdomain(s.SecretName)) > 0 {
		errs = append(errs, field.Invalid(at.Child("secretName"), s.SecretName, "name a Secret in the cluster's namespace"))
	}
	if s.SecretDir != "" && (!path.IsAbs(s.SecretDir) || len(s.SecretDir) > maxBackupText/2) {
		errs = append(errs, field.Invalid(at.Child("secretDir"), s.SecretDir, "use an absolute path"))
	}
	return errs
}

func (b *Backup) validate(at *field.Path) field.ErrorList {
	errs := b.Store.validate(at)
	if d := b.Interval; d != nil && (d.Duration < time.Second || d.Duration > MaxBackupInterval) {
		errs = append(errs, field.Invalid(at.Child("interval"), d.Duration.String(), "use a time from 1s to 1h"))
	}
	errs = slices.Concat(errs, atLeastASecond(at.Child("snapshotEvery"), b.SnapshotEvery), atLeastASecond(at.Child("verifyEvery"), b.VerifyEvery),
		b.Retention.validate(at.Child("retention")))
	if second := b.Second; second != nil {
		errs = slices.Concat(errs, second.validate(at.Child("second")), second.Retention.validate(at.Child("second", "retention")))
		if strings.TrimRight(string(second.URL), "/") == strings.TrimRight(string(b.URL), "/") {
			errs = append(errs, field.Invalid(at.Child("second", "url"), field.OmitValueType{}, "the second store needs a place of its own"))
		}
	}
	if len(b.Recipients) > MaxRecipients {
		return append(errs, field.TooMany(at.Child("recipients"), len(b.Recipients), MaxRecipients))
	}
	for i, recipient := range b.Recipients {
		if len(recipient) > maxBackupText || !recipientPattern.MatchString(recipient) { // It may be a private key, so it is not repeated.
			errs = append(errs, field.Invalid(at.Child("recipients").Index(i), field.OmitValueType{}, "use a public key that starts with age1, as `age-keygen -y` prints it"))
		}
	}
	return errs
}

func atLeastASecond(at *field.Path, d *metav1.Duration) field.ErrorList {
	if d != nil && d.Duration < time.Second {
		return field.ErrorList{field.Invalid(at, d.Duration.String(), "use 1s or more, such as 24h")}
	}
	return nil
}

func (r BackupRetention) validate(at *field.Path) field.ErrorList {
	errs := atLeastASecond(at.Child("age"), r.Age)
	if r.Count != nil && *r.Count < 1 {
		errs = append(errs, field.Invalid(at.Child("count"), *r.Count, "keep at least 1 snapshot, or leave it out for no limit"))
	}
	return errs
}

func (p *RestorePoint) validate(at *field.Path) field.ErrorList {
	_, err := time.Parse(time.RFC3339, p.Time)
	switch {
	case p.Revision != nil && p.Time != "":
		return field.ErrorList{field.Forbidden(at.Child("time"), "give a revision or a time, not both")}
	case p.Revision != nil && *p.Revision < 1:
		return field.ErrorList{field.Invalid(at.Child("revision"), *p.Revision, "use 1 or more; `quorate backup list` shows what there is")}
	case p.Time != "" && err != nil:
		return field.ErrorList{field.Invalid(at.Child("time"), p.Time, "use a time with its zone, such as 2026-03-01T09:30:00Z")}
	}
	return nil
}

// Validate lists what is wrong with the request, for a cluster with or without backups.
func (r *Restore) Validate(at *field.Path, backups bool) field.ErrorList {
	errs := r.validate(at)
	if !restoreIDPattern.MatchString(r.ID) {
		errs = append(errs, field.Invalid(at.Child("id"), r.ID, "name the request with at most 63 letters, digits, '-', '_', '.' and ':', such as incident-42"))
	}
	if r.Disk != "" && (!r.Recover || len(r.Disk) > maxDiskName) {
		errs = append(errs, field.Invalid(at.Child("disk"), r.Disk, "only a recovery takes a disk; set recover, and name one that `quorate recover --dry-run` lists"))
	}
	switch {
	case r.Recover && (r.URL != "" || r.RestorePoint != RestorePoint{}):
		errs = append(errs, field.Forbidden(at.Child("recover"), "a recovery takes whatever is newest; give it no url, revision or time"))
	case r.URL != "":
		errs = append(errs, r.URL.Validate(at.Child("url"))...)
	case !r.Recover && !backups:
		errs = append(errs, field.Required(at.Child("url"), "there is no backup.url to restore from"))
	}
	return errs
}

const maxDiskName = 255

func (r *FoundingRequest) validate(at *field.Path, backups bool) field.ErrorList {
	switch {
	case r == nil:
	case !restoreIDPattern.MatchString(r.ID):
		return field.ErrorList{field.Invalid(at.Child("id"), r.ID, "name the request with at most 63 letters, digits, '-', '_', '.' and ':', such as incident-42")}
	case r.Kind != FoundingCopy && r.Kind != FoundingSuccessor:
		return field.ErrorList{field.NotSupported(at.Child("kind"), r.Kind, []FoundingKind{FoundingCopy, FoundingSuccessor})}
	case r.Kind == FoundingSuccessor && !backups:
		return field.ErrorList{field.Forbidden(at.Child("kind"), "a successor carries on its source's backups; set backup.url to their place")}
	}
	return nil
}
