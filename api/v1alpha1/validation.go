package v1alpha1

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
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
	flagNamePattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,99}$`)
	minSize         = resource.MustParse("1Mi")
	maxSize         = resource.MustParse("1Pi")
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
	if modes := []ClientTLSMode{ClientTLSMutual, ClientTLSDisabled}; s.TLS.Client != "" && !slices.Contains(modes, s.TLS.Client) {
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
	return slices.Concat(errs,
		validateSize(path.Child("etcd", "quota"), s.Etcd.Quota),
		validateFlags(path.Child("etcd", "flags"), s.Etcd.Flags),
		s.Placement.validate(path.Child("placement")),
		s.validateUpkeep(path),
		s.validateBackups(path),
		s.validateKubernetes(path),
		s.validateHosts(path),
	)
}

// ValidateChange lists what cannot be changed in a running cluster. Both specs have their defaults.
func (s *EtcdClusterSpec) ValidateChange(old *EtcdClusterSpec) field.ErrorList {
	var errs field.ErrorList
	path := field.NewPath("spec")
	if s.TLS.Client != old.TLS.Client {
		errs = append(errs, field.Forbidden(path.Child("tls", "client"),
			fmt.Sprintf("changing it would cut off every client; keep %s, or make a new cluster", old.TLS.Client)))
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

func validateFlags(path *field.Path, flags map[string]FlagValue) field.ErrorList {
	if len(flags) > MaxFlags {
		return field.ErrorList{field.TooMany(path, len(flags), MaxFlags)}
	}
	var errs field.ErrorList
	spelled := map[string]string{}
	for _, written := range slices.Sorted(maps.Keys(flags)) {
		name, value, at := flagName(written), flags[written], path.Key(written)
		fix, owned := release.Owned(name)
		switch {
		case !flagNamePattern.MatchString(name):
			errs = append(errs, field.Invalid(at, written, "write a flag as its name and its value, such as snapshot-count: 20000"))
		case owned:
			errs = append(errs, field.Forbidden(at, "Quorate owns this flag; "+fix))
		case spelled[name] != "":
			errs = append(errs, field.Invalid(at, written, fmt.Sprintf("it is the same flag as %q; keep one", spelled[name])))
		case strings.ContainsRune(string(value), 0):
			errs = append(errs, field.Required(at, "give it a string, a number or a boolean; write a list as one string with commas"))
		case len(value) > MaxFlagLength:
			errs = append(errs, field.TooLong(at, "", MaxFlagLength))
		}
		spelled[name] = written
	}
	return errs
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
