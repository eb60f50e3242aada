package v1alpha1

import (
	"net/netip"
	"slices"
)

// awsReserved is how many addresses AWS keeps at the start of every subnet. It keeps the last one too.
const awsReserved = 4

// AWS is what `quorate aws render` needs besides the hosts. With no hosts listed, spec.replicas
// addresses are dealt over the zones in turn. spec.storage.size is the size of each data volume.
type AWS struct {
	// Subnets are where clients run, and where members run unless etcdSubnets is set.
	Subnets []Subnet `json:"subnets"`
	// EtcdSubnets are separate subnets for the members.
	// +optional
	EtcdSubnets []Subnet `json:"etcdSubnets,omitempty"`
	// VPCID is that of an existing VPC. Without it, the stack makes one.
	// +optional
	VPCID string `json:"vpcID,omitempty"`
	// VPCCIDR is the range of the VPC. By default it is the /16 that holds the first subnet.
	// +optional
	VPCCIDR string `json:"vpcCIDR,omitempty"`
	// AdminCIDRs are where the command line and monitoring run. By default they are the subnets.
	// +optional
	AdminCIDRs []string `json:"adminCIDRs,omitempty"`
	// InstanceType is a Nitro type, m6i.large by default.
	// +optional
	InstanceType string `json:"instanceType,omitempty"`
	// HostedZone gives clients names that outlast the members' addresses: NAME-0.ZONE, NAME-1.ZONE and so on.
	// +optional
	HostedZone HostedZone `json:"hostedZone,omitzero"`
}

// Subnet is one subnet of the VPC.
type Subnet struct {
	// Zone is its availability zone, such as eu-west-1a.
	Zone string `json:"zone"`
	// CIDR is its IPv4 range, from /16 to /28.
	CIDR string `json:"cidr"`
	// ID is set if the subnet exists already. It must then have a route to S3.
	// +optional
	ID string `json:"id,omitempty"`
}

// HostedZone is a private zone in Route 53.
type HostedZone struct {
	// Name is its domain, such as etcd.internal.
	Name string `json:"name"`
	// ID is set if the zone exists already.
	// +optional
	ID string `json:"id,omitempty"`
}

// Range is the subnet's CIDR. It is not valid if that cannot be read.
func (s Subnet) Range() netip.Prefix {
	prefix, _ := netip.ParsePrefix(s.CIDR)
	return prefix
}

// MemberSubnets are those in which members may run.
func (a *AWS) MemberSubnets() []Subnet {
	switch {
	case a == nil:
		return nil
	case len(a.EtcdSubnets) > 0:
		return a.EtcdSubnets
	}
	return a.Subnets
}

// SubnetOf finds the members' subnet that holds an address.
func (a *AWS) SubnetOf(address string) (Subnet, bool) {
	ip, _ := netip.ParseAddr(address)
	for _, subnet := range a.MemberSubnets() {
		if subnet.Range().Contains(ip.Unmap()) {
			return subnet, true
		}
	}
	return Subnet{}, false
}

// VPCRange is the range of the VPC that the stack makes.
func (a *AWS) VPCRange() netip.Prefix {
	if given, err := netip.ParsePrefix(a.VPCCIDR); err == nil || len(a.Subnets) == 0 {
		return given
	}
	whole, _ := a.Subnets[0].Range().Addr().Prefix(16)
	return whole
}

// DealHosts gives each zone in turn the next address of its first subnet, so a larger count only adds hosts.
func (s *EtcdClusterSpec) DealHosts(count int) []Host {
	var turns []Host
	for _, subnet := range s.AWS.MemberSubnets() {
		excluded := len(s.Placement.Zones) > 0 && !slices.Contains(s.Placement.Zones, subnet.Zone)
		if excluded || slices.ContainsFunc(turns, func(h Host) bool { return h.Zone == subnet.Zone }) {
			continue
		}
		turn := Host{Zone: subnet.Zone, Address: subnet.Range().Addr().String()}
		if subnet.Zone == s.Placement.MajorityZone {
			turns = slices.Insert(turns, 0, turn)
		} else {
			turns = append(turns, turn)
		}
	}
	var hosts []Host
	for i := 0; i < min(count, 2*MaxHosts) && len(turns) > 0; i++ {
		host := turns[i%len(turns)]
		ip, _ := netip.ParseAddr(host.Address)
		for range awsReserved + i/len(turns) {
			ip = ip.Next()
		}
		host.Address = ip.String()
		hosts = append(hosts, host)
	}
	return hosts
}
