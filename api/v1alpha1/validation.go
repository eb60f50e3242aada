package v1alpha1

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/internal/core/release"
)

// The limits.
const (
	MaxFlags      = 100
	MaxFlagLength = 1024
	MaxZones      = 16
	MaxDrainDelay = 2 * time.Minute
	MinHealAfter  = 10 * time.Second
)

var (
	minSize = resource.MustParse("1Mi")
	maxSize = resource.MustParse("1Pi")
)

// Validate lists what is wrong with the document. Each error names the field and the fix.
func (c *EtcdCluster) Validate() field.ErrorList {
	var errs field.ErrorList
	if len(validation.IsDNS1123Subdomain(c.Name)) > 0 {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), c.Name,
			"use at most 253 lower-case letters, digits, '-' and '.', starting and ending with a letter or digit"))
	}
	s, path := &c.Spec, field.NewPath("spec")
	if s.Replicas != nil && !slices.Contains([]int32{0, 1, 3, 5, 7}, *s.Replicas) {
		errs = append(errs, field.Invalid(path.Child("replicas"), *s.Replicas,
			"use 1, 3, 5 or 7, or 0 to stop the cluster; an even count tolerates no more failures than the odd one below it"))
	}
	if s.Version != "" {
		if _, err := release.ParseVersion(s.Version); err != nil {
			errs = append(errs, field.Invalid(path.Child("version"), s.Version, err.Error()))
		}
	}
	if modes := []ClientTLSMode{ClientTLSMutual, ClientTLSOptional, ClientTLSDisabled}; s.TLS.Client != "" && !slices.Contains(modes, s.TLS.Client) {
		errs = append(errs, field.NotSupported(path.Child("tls", "client"), s.TLS.Client, modes))
	}
	if d := s.DrainDelay; d != nil && (d.Duration < 0 || d.Duration > MaxDrainDelay) {
		errs = append(errs, field.Invalid(path.Child("drainDelay"), d.Duration.String(), "use a time from 0s to 2m"))
	}
	if d := s.Healing.After; d != nil && d.Duration < MinHealAfter {
		errs = append(errs, field.Invalid(path.Child("healing", "after"), d.Duration.String(), "use 10s or more; to turn healing off, set healing.enabled to false"))
	}
	if choices := []SlowMembers{SlowMembersAct, SlowMembersReport}; s.Healing.SlowMembers != "" && !slices.Contains(choices, s.Healing.SlowMembers) {
		errs = append(errs, field.NotSupported(path.Child("healing", "slowMembers"), s.Healing.SlowMembers, choices))
	}
	if n := s.Etcd.PrefixMetrics; n < 0 || n > maxPrefixMetrics {
		errs = append(errs, field.Invalid(path.Child("etcd", "prefixMetrics"), n, "use a number from 0 to 200"))
	}
	return slices.Concat(errs,
		validateSize(path.Child("etcd", "quota"), s.Etcd.Quota),
		s.Etcd.validateFlags(path.Child("etcd", "flags")),
		s.Placement.validate(path.Child("placement")),
		s.validateUpkeep(path),
		s.validateBackups(path),
		s.validateSites(path),
		s.validateKubernetes(path),
		s.validateHosts(path),
	)
}

// ValidateChange lists what cannot be changed in a running cluster. Both specs have their defaults.
func (s *EtcdClusterSpec) ValidateChange(old *EtcdClusterSpec) field.ErrorList {
	var errs field.ErrorList
	path := field.NewPath("spec")
	if modes := []ClientTLSMode{s.TLS.Client, old.TLS.Client}; modes[0] != modes[1] && !slices.Contains(modes, ClientTLSOptional) {
		errs = append(errs, field.Forbidden(path.Child("tls", "client"), "changing it at once would cut off every client; set it to Optional first, and move the clients"))
	}
	if s.Adopt != nil && old.Adopt == nil {
		errs = append(errs, field.Forbidden(path.Child("adopt"), "only a new cluster can adopt another; use another name"))
	}
	return errs
}

func validateSize(path *field.Path, size *resource.Quantity) field.ErrorList {
	if size == nil || size.Cmp(minSize) >= 0 && size.Cmp(maxSize) <= 0 {
		return nil
	}
	return field.ErrorList{field.Invalid(path, size.String(), "use a size from 1Mi to 1Pi, such as 4Gi; a lower-case m means thousandths of a byte")}
}

func (p *Placement) validate(path *field.Path) field.ErrorList {
	if len(p.Zones) > MaxZones {
		return field.ErrorList{field.TooMany(path.Child("zones"), len(p.Zones), MaxZones)}
	}
	var errs field.ErrorList
	for i, zone := range p.Zones {
		switch at := path.Child("zones").Index(i); {
		case zone == "" || len(validation.IsValidLabelValue(zone)) > 0:
			errs = append(errs, field.Invalid(at, zone, "use at most 63 letters, digits, '-', '_' and '.', such as eu-west-1a"))
		case slices.Index(p.Zones, zone) < i:
			errs = append(errs, field.Invalid(at, zone, "list each zone once; majorityZone gives one the extra member"))
		}
	}
	if p.MajorityZone != "" && !slices.Contains(p.Zones, p.MajorityZone) {
		errs = append(errs, field.Invalid(path.Child("majorityZone"), p.MajorityZone, "use one of placement.zones"))
	}
	if p.LeaderZone != "" && len(p.Zones) > 0 && !slices.Contains(p.Zones, p.LeaderZone) {
		errs = append(errs, field.Invalid(path.Child("leaderZone"), p.LeaderZone, "use one of placement.zones"))
	}
	return errs
}
