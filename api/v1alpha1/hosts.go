package v1alpha1

import (
	"cmp"
	"net/netip"
	"strings"
)

// HostSettings is the part of a spec that puts a cluster on dedicated machines.
type HostSettings struct {
	// Hosts are the machines, one for each member: 1, 3, 5 or 7 of them. Editing the list adds, removes
	// and moves members. Not on Kubernetes.
	// +optional
	// +kubebuilder:validation:MaxItems=7
	// +kubebuilder:validation:XValidation:rule="size(self) == 0",message="dedicated machines do not run on Kubernetes; remove the field, or use `quorate hosts render`"
	Hosts []Host `json:"hosts,omitempty"`
	// AWS says where on AWS the machines are made. Not on Kubernetes.
	// +optional
	// +kubebuilder:validation:XValidation:rule="false",message="dedicated machines do not run on Kubernetes; remove the field, or use `quorate aws render`"
	AWS *AWS `json:"aws,omitempty"`
}

// Host is one dedicated machine.
type Host struct {
	// Address is an IPv4 address, an IPv6 address or a DNS name, by which clients and the other hosts reach it.
	Address string `json:"address"`
	// Zone is its failure domain. On AWS it follows from the subnet.
	// +optional
	Zone string `json:"zone,omitempty"`
	// Name is that of its member. By default it is made of the cluster's name and the address.
	// +optional
	Name string `json:"name,omitempty"`
	// Port is for clients, 2379 by default. The next three are for peers, probes and the agent.
	// +optional
	Port int32 `json:"port,omitempty"`
	// DataDevice is the disk to mount at /var/lib/quorate, such as /dev/disk/by-id/virtio-etcd. It is
	// formatted if it is blank. Without it, mount a disk there yourself.
	// +optional
	DataDevice string `json:"dataDevice,omitempty"`
}

// Dedicated reports whether the spec is for machines of its own.
func (s *HostSettings) Dedicated() bool { return len(s.Hosts) > 0 || s.AWS != nil }

// defaultHosts runs before the other defaults, since the hosts decide the number of replicas.
func (s *EtcdClusterSpec) defaultHosts() {
	if s.AWS != nil && len(s.Hosts) == 0 {
		count := cmp.Or(s.Replicas, new(int32(DefaultReplicas)))
		s.Hosts = s.DealHosts(int(*count))
	}
	for i := range s.Hosts {
		host := &s.Hosts[i]
		host.Address = canonicalAddress(host.Address)
		if subnet, ok := s.AWS.SubnetOf(host.Address); ok {
			host.Zone = subnet.Zone
		}
	}
	if s.Replicas == nil && len(s.Hosts) > 0 {
		s.Replicas = new(int32(len(s.Hosts)))
	}
}

func canonicalAddress(written string) string {
	if ip, err := netip.ParseAddr(written); err == nil {
		return ip.Unmap().String()
	}
	return strings.ToLower(strings.TrimSuffix(written, "."))
}
