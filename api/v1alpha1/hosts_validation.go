package v1alpha1

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// MaxHosts is the most machines that a cluster can list.
const MaxHosts = 7

var (
	devicePattern  = regexp.MustCompile(`^/dev(/[A-Za-z0-9_][A-Za-z0-9_.:+@=-]{0,200}){1,4}$`)
	numericPattern = regexp.MustCompile(`(^|\.)[0-9]+$`)
)

func (s *EtcdClusterSpec) validateHosts(path *field.Path) field.ErrorList {
	switch count := len(s.Hosts); {
	case count > MaxHosts || count > 0 && count%2 == 0:
		return field.ErrorList{field.Invalid(path.Child("hosts"), count,
			"list 1, 3, 5 or 7 machines; an even count tolerates no more failures than the odd one below it")}
	case count > 0 && s.Replicas != nil && *s.Replicas != 0 && int(*s.Replicas) != count:
		return field.ErrorList{field.Invalid(path.Child("replicas"), *s.Replicas, fmt.Sprintf("it differs from the %d addresses that are listed; leave it out", count))}
	}
	return s.ValidateMachines()
}

// ValidateMachines lists what is wrong with the hosts and their subnets, however many there are.
func (s *EtcdClusterSpec) ValidateMachines() field.ErrorList {
	path := field.NewPath("spec")
	var errs field.ErrorList
	for i, host := range s.Hosts {
		errs = append(errs, host.validate(path.Child("hosts").Index(i), s.Hosts[:i])...)
	}
	if s.AWS != nil && len(errs) == 0 {
		errs = s.validateAWS(path)
	}
	if len(errs) > 0 || !s.Dedicated() {
		return errs
	}
	resolved := s.DeepCopy()
	resolved.defaultHosts()
	return resolved.validateHostZones(path)
}

func (h Host) validate(path *field.Path, earlier []Host) field.ErrorList {
	var errs field.ErrorList
	address := canonicalAddress(h.Address)
	switch ip, err := netip.ParseAddr(address); {
	case err == nil && (ip.Zone() != "" || !ip.IsGlobalUnicast() && !ip.IsLoopback()):
		errs = append(errs, field.Invalid(path.Child("address"), h.Address, "use an address at which other machines can reach this one"))
	case err != nil && (len(validation.IsDNS1123Subdomain(address)) > 0 || numericPattern.MatchString(address)):
		errs = append(errs, field.Invalid(path.Child("address"), h.Address, "use an IPv4 address, an IPv6 address or a DNS name, with no scheme, brackets or port"))
	case slices.ContainsFunc(earlier, func(other Host) bool { return canonicalAddress(other.Address) == address }):
		errs = append(errs, field.Invalid(path.Child("address"), h.Address, "it is a duplicate; give each member a machine of its own"))
	}
	switch {
	case h.Name == "":
	case len(validation.IsDNS1123Label(h.Name)) > 0:
		errs = append(errs, field.Invalid(path.Child("name"), h.Name, "use at most 63 lower-case letters, digits and '-'"))
	case slices.ContainsFunc(earlier, func(other Host) bool { return other.Name == h.Name }):
		errs = append(errs, field.Invalid(path.Child("name"), h.Name, "it is a duplicate; give each member a name of its own"))
	}
	if len(validation.IsValidLabelValue(h.Zone)) > 0 {
		errs = append(errs, field.Invalid(path.Child("zone"), h.Zone, "use at most 63 letters, digits, '-', '_' and '.', such as eu-west-1a"))
	}
	if h.Port != 0 && (h.Port < 1024 || h.Port > 65532) {
		errs = append(errs, field.Invalid(path.Child("port"), h.Port, "use a port from 1024 to 65532; the next three are used too"))
	}
	if h.DataDevice != "" && !devicePattern.MatchString(h.DataDevice) {
		errs = append(errs, field.Invalid(path.Child("dataDevice"), h.DataDevice, "use a path under /dev with no spaces, such as /dev/disk/by-id/virtio-etcd"))
	}
	return errs
}

// validateHostZones holds the hosts, which decide where members are, to what placement says.
func (s *EtcdClusterSpec) validateHostZones(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	inZone := map[string]int{}
	for _, host := range s.Hosts {
		inZone[host.Zone]++
	}
	for i, host := range s.Hosts {
		switch at := path.Child("hosts").Index(i).Child("zone"); {
		case host.Zone == "" && len(inZone) > 1:
			errs = append(errs, field.Required(at, "give every host a zone, or none"))
		case len(s.Placement.Zones) > 0 && !slices.Contains(s.Placement.Zones, host.Zone):
			errs = append(errs, field.Invalid(at, host.Zone, "the zone is unknown; use one of placement.zones: "+strings.Join(s.Placement.Zones, ", ")))
		}
	}
	if zone := s.Placement.LeaderZone; zone != "" && inZone[zone] == 0 {
		errs = append(errs, field.Invalid(path.Child("placement", "leaderZone"), zone, "the zone is unknown; use that of one of the hosts"))
	}
	if zone := s.Placement.MajorityZone; zone != "" && slices.ContainsFunc(s.Hosts, func(h Host) bool { return inZone[h.Zone] > inZone[zone] }) {
		errs = append(errs, field.Invalid(path.Child("placement", "majorityZone"), zone, "another zone has more of the hosts; move one, or leave this out"))
	}
	return errs
}
