package resolve

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// SecretsDir is where a pod has the Secret of that name.
func SecretsDir(secretName string) string { return "/etc/quorate-secrets/" + secretName }

// Place is how members reach a store.
func Place(store v1alpha1.Store) member.Place {
	place := member.Place{URL: string(store.URL), SecretDir: store.SecretDir}
	if store.SecretName != "" && place.SecretDir == "" {
		place.SecretDir = SecretsDir(store.SecretName)
	}
	return place
}

// Point reads a valid restore point.
func Point(point v1alpha1.RestorePoint) member.Point {
	var result member.Point
	if point.Revision != nil {
		result.Revision = *point.Revision
	}
	if at, err := time.Parse(time.RFC3339, point.Time); err == nil {
		result.Time = at.UTC()
	}
	return result
}

// Restore is a request, with the store and the secrets that the spec gives it.
func Restore(spec *v1alpha1.EtcdClusterSpec, request *v1alpha1.Restore) member.Restore {
	var store v1alpha1.Store
	if backup := spec.Backup; backup != nil {
		if store = backup.Store; backup.Second != nil && within(request.URL, backup.Second.URL) {
			store = backup.Second.Store
		}
	} else if spec.RestoreFrom != nil && request.URL != "" {
		store = spec.RestoreFrom.Store
	}
	store.URL = cmp.Or(request.URL, store.URL)
	return member.Restore{ID: request.ID, Recover: request.Recover, From: Place(store), To: Point(request.RestorePoint), Disk: request.Disk, Unchecked: request.Unchecked}
}

// within reports whether a URL names a store, or one history there.
func within(url, store v1alpha1.StoreURL) bool {
	path, parameters, _ := strings.Cut(string(url), "?")
	storePath, storeParameters, _ := strings.Cut(string(store), "?")
	return parameters == storeParameters && strings.HasPrefix(path+"/", strings.TrimRight(storePath, "/")+"/")
}

func backups(spec *v1alpha1.EtcdClusterSpec) plan.Backups {
	var result plan.Backups
	if spec.Backup != nil {
		result.To = Place(spec.Backup.Store)
	}
	if from := spec.RestoreFrom; from != nil {
		result.Initial = member.Restore{From: Place(from.Store), To: Point(from.RestorePoint), Unchecked: from.Unchecked, Credentials: member.Credentials(from.Credentials)}
		if as := from.As; as != nil {
			result.Initial.ID, result.Initial.As = as.ID, member.Descent(strings.ToLower(string(as.Kind)))
		}
		if from.SecretName == "" && from.SecretDir == "" {
			result.Initial.From.SecretDir = result.To.SecretDir
		}
	}
	if spec.Restore != nil {
		result.Request = Restore(spec, spec.Restore)
	}
	return result
}

func backupPolicy(backup *v1alpha1.Backup) *member.Backup {
	if backup == nil {
		return nil
	}
	or := func(given *metav1.Duration, fallback time.Duration) time.Duration {
		if given == nil {
			return fallback
		}
		return given.Duration
	}
	policy := &member.Backup{
		Place: Place(backup.Store), Recipients: backup.Recipients,
		Interval: or(backup.Interval, v1alpha1.DefaultBackupInterval), SnapshotEvery: or(backup.SnapshotEvery, v1alpha1.DefaultSnapshotEvery),
		VerifyEvery: or(backup.VerifyEvery, 0), KeepFor: or(backup.Retention.Age, v1alpha1.DefaultRetentionAge),
	}
	if count := backup.Retention.Count; count != nil {
		policy.KeepSnapshots = int(*count)
	}
	if second := backup.Second; second != nil {
		kept := cmp.Or(second.Retention, backup.Retention)
		policy.Second = &member.SecondStore{Place: Place(second.Store), KeepFor: or(kept.Age, v1alpha1.DefaultRetentionAge)}
		if kept.Count != nil {
			policy.Second.KeepSnapshots = int(*kept.Count)
		}
	}
	return policy
}
