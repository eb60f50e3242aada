package v1alpha1

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// MaxSubnets is the limit of each list of subnets or ranges. It keeps a security group within AWS's 60 rules.
const MaxSubnets = 16

var (
	// The first group is the region. A local zone has more between that and its letter.
	awsZonePattern      = regexp.MustCompile(`^([a-z]{2,4}(?:-[a-z]+)+-[0-9]+)(?:-[a-z]+-[0-9]+)?[a-z]$`)
	vpcIDPattern        = regexp.MustCompile(`^(vpc-[0-9a-f]{8,17})?$`)
	subnetIDPattern     = regexp.MustCompile(`^(subnet-[0-9a-f]{8,17})?$`)
	hostedZoneIDPattern = regexp.MustCompile(`^[A-Z0-9]{0,32}$`)
	instanceTypePattern = regexp.MustCompile(`^([a-z][a-z0-9-]{1,20}\.[a-z0-9-]{2,20})?$`)
	// These families run on Xen, where a volume cannot be found by its ID.
	xenTypePattern = regexp.MustCompile(`^(t[12]|m[1-4]|c[134]|r[34]|i[23]|d2|x1e?)\.`)
	maxVolume      = resource.MustParse("16Ti")
)

func (s *EtcdClusterSpec) validateAWS(path *field.Path) field.ErrorList {
	errs := slices.Concat(s.AWS.validate(path.Child("aws")), s.AWS.validateSubnets(path.Child("aws")))
	if len(errs) > 0 {
		return errs
	}
	var zones []string
	for _, subnet := range s.AWS.MemberSubnets() {
		zones = append(zones, subnet.Zone)
	}
	for i, zone := range s.Placement.Zones {
		if !slices.Contains(zones, zone) {
			errs = append(errs, field.Invalid(path.Child("placement", "zones").Index(i), zone, "the zone is unknown; use one that has a subnet for etcd: "+strings.Join(zones, ", ")))
		}
	}
	if size := s.Storage.Size; size != nil && size.Cmp(maxVolume) > 0 {
		errs = append(errs, field.Invalid(path.Child("storage", "size"), size.String(), "use at most 16Ti on AWS"))
	}
	if s.Adopt != nil {
		errs = append(errs, field.Forbidden(path.Child("adopt"), "the stack's security group shuts out the old members; make the machines yourself, and list them without spec.aws"))
	}
	if len(s.Hosts) == 0 && s.Replicas != nil && *s.Replicas == 0 {
		errs = append(errs, field.Invalid(path.Child("replicas"), 0, "to stop the members and keep their machines, list the addresses in spec.hosts"))
	}
	for i, host := range s.Hosts {
		errs = append(errs, s.AWS.validateHost(path.Child("hosts").Index(i), host)...)
	}
	return errs
}

func (a *AWS) validate(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	check := func(ok bool, value, fix string, names ...string) {
		if !ok {
			errs = append(errs, field.Invalid(path.Child(names[0], names[1:]...), value, fix))
		}
	}
	zone := a.HostedZone
	check(vpcIDPattern.MatchString(a.VPCID), a.VPCID, "use an ID such as vpc-0123456789abcdef0", "vpcID")
	check(instanceTypePattern.MatchString(a.InstanceType) && !xenTypePattern.MatchString(a.InstanceType), a.InstanceType, "use a Nitro type, such as m6i.large or t3.medium", "instanceType")
	check(zone == HostedZone{} || len(zone.Name) <= 200 && len(validation.IsDNS1123Subdomain(zone.Name)) == 0, zone.Name, "use a lower-case domain with no final dot, such as etcd.internal", "hostedZone", "name")
	check(hostedZoneIDPattern.MatchString(zone.ID), zone.ID, "use an ID such as Z0123456789ABCDEFGHIJ", "hostedZone", "id")
	if a.VPCCIDR != "" {
		errs = append(errs, validateRange(path.Child("vpcCIDR"), a.VPCCIDR, 16, 28)...)
	}
	if len(a.AdminCIDRs) > MaxSubnets {
		return append(errs, field.TooMany(path.Child("adminCIDRs"), len(a.AdminCIDRs), MaxSubnets))
	}
	for i, cidr := range a.AdminCIDRs {
		errs = append(errs, validateRange(path.Child("adminCIDRs").Index(i), cidr, 8, 32)...)
	}
	return errs
}

func validateRange(path *field.Path, cidr string, widest, narrowest int) field.ErrorList {
	switch prefix, err := netip.ParsePrefix(cidr); {
	case err != nil || !prefix.Addr().Is4() || prefix.Bits() < widest || prefix.Bits() > narrowest:
		return field.ErrorList{field.Invalid(path, cidr, fmt.Sprintf("use an IPv4 range from /%d to /%d, such as 10.0.0.0/24", widest, narrowest))}
	case prefix != prefix.Masked():
		return field.ErrorList{field.Invalid(path, cidr, "write the range by its first address: "+prefix.Masked().String())}
	}
	return nil
}

func (a *AWS) validateSubnets(path *field.Path) field.ErrorList {
	switch {
	case len(a.Subnets) == 0:
		return field.ErrorList{field.Required(path.Child("subnets"), "list at least one subnet, with its zone and its range")}
	case len(a.Subnets) > MaxSubnets:
		return field.ErrorList{field.TooMany(path.Child("subnets"), len(a.Subnets), MaxSubnets)}
	case len(a.EtcdSubnets) > MaxSubnets:
		return field.ErrorList{field.TooMany(path.Child("etcdSubnets"), len(a.EtcdSubnets), MaxSubnets)}
	}
	var errs field.ErrorList
	all := slices.Concat(a.Subnets, a.EtcdSubnets)
	for i, subnet := range all {
		at := path.Child("subnets").Index(i)
		if i >= len(a.Subnets) {
			at = path.Child("etcdSubnets").Index(i - len(a.Subnets))
		}
		switch region, first := RegionOf(subnet.Zone), RegionOf(all[0].Zone); {
		case region == "":
			errs = append(errs, field.Invalid(at.Child("zone"), subnet.Zone, "the zone is unknown; use an availability zone's name, such as eu-west-1a"))
		case region != first && first != "":
			errs = append(errs, field.Invalid(at.Child("zone"), subnet.Zone, "the zone is unknown in "+first+", the first subnet's region; keep to one region"))
		}
		if !subnetIDPattern.MatchString(subnet.ID) {
			errs = append(errs, field.Invalid(at.Child("id"), subnet.ID, "use an ID such as subnet-0123456789abcdef0"))
		} else if subnet.ID != "" && a.VPCID == "" {
			errs = append(errs, field.Required(path.Child("vpcID"), "name the VPC that holds "+subnet.ID))
		}
		errs = append(errs, a.validateSubnetRange(at.Child("cidr"), subnet, all[:i])...)
	}
	return errs
}

func (a *AWS) validateSubnetRange(path *field.Path, subnet Subnet, earlier []Subnet) field.ErrorList {
	if errs := validateRange(path, subnet.CIDR, 16, 28); len(errs) > 0 {
		return errs
	}
	if i := slices.IndexFunc(earlier, func(other Subnet) bool { return other.Range().Overlaps(subnet.Range()) }); i >= 0 {
		return field.ErrorList{field.Invalid(path, subnet.CIDR, "it overlaps "+earlier[i].CIDR+"; give each subnet a range of its own")}
	}
	// An existing VPC may have further ranges.
	if vpc := a.VPCRange(); a.VPCID == "" && vpc.IsValid() && (!vpc.Contains(subnet.Range().Addr()) || vpc.Bits() > subnet.Range().Bits()) {
		return field.ErrorList{field.Invalid(path, subnet.CIDR, "it is outside the VPC's range "+vpc.String()+"; move it inside, or change vpcCIDR")}
	}
	return nil
}

func (a *AWS) validateHost(path *field.Path, host Host) field.ErrorList {
	subnet, inside := a.SubnetOf(host.Address)
	if !inside {
		var ranges []string
		for _, subnet := range a.MemberSubnets() {
			ranges = append(ranges, subnet.CIDR)
		}
		return field.ErrorList{field.Invalid(path.Child("address"), host.Address, "it is outside every subnet for etcd; use an IPv4 address in "+strings.Join(ranges, " or "))}
	}
	var errs field.ErrorList
	ip, first := netip.MustParseAddr(host.Address).Unmap(), subnet.Range().Addr()
	for range awsReserved {
		first = first.Next()
	}
	if ip.Less(first) || !subnet.Range().Contains(ip.Next()) {
		errs = append(errs, field.Invalid(path.Child("address"), host.Address, fmt.Sprintf("AWS reserves the first four addresses of %s and the last; use another, from %s up", subnet.CIDR, first)))
	}
	if host.Zone != "" && host.Zone != subnet.Zone {
		errs = append(errs, field.Invalid(path.Child("zone"), host.Zone, fmt.Sprintf("the address is in %s, whose zone is %s; use that, or leave the zone out", subnet.CIDR, subnet.Zone)))
	}
	if host.Port != 0 {
		errs = append(errs, field.Forbidden(path.Child("port"), "leave it out on AWS, where members use 2379 to 2382"))
	}
	if host.DataDevice != "" {
		errs = append(errs, field.Forbidden(path.Child("dataDevice"), "leave it out on AWS, where the stack makes the volume"))
	}
	return errs
}

// RegionOf is the region of an availability zone. It is empty if the name is not that of one.
func RegionOf(zone string) string {
	if match := awsZonePattern.FindStringSubmatch(zone); match != nil {
		return match[1]
	}
	return ""
}
