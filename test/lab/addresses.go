//go:build linux

package lab

import (
	"fmt"
	"net/netip"
	"strings"
)

// The two hosts that are not nodes.
const (
	// Client reaches the API server, Services and pods. Tests run here.
	Client = "client"
	// Control runs the control plane, DNS and the volume provisioner.
	Control = "control"
)

// A host is a network namespace on the lab's one subnet.
type host struct {
	name string
	node int // counted from 1; 0 if it is not a node
	id   int // the last part of its addresses
}

var (
	controlHost = host{name: Control, id: 1}
	clientHost  = host{name: Client, id: 2}
)

func nodeName(node int) string { return fmt.Sprint("n", node) }

func (l *Lab) nodeHosts() []host {
	var hosts []host
	for i := 1; i <= l.shape.Nodes; i++ {
		hosts = append(hosts, host{name: nodeName(i), node: i, id: 10 + i})
	}
	return hosts
}

// machines are the hosts that run a kube-proxy.
func (l *Lab) machines() []host { return append(l.nodeHosts(), clientHost) }

func (l *Lab) hosts() []host { return append(l.machines(), controlHost) }

// A family is the address plan of one IP version.
type family struct {
	nft         string // its name in nftables rules
	hostFormat  string
	hostBits    int
	podsFormat  string
	allPods     string
	services    string
	everywhere  string
	forwardFlag string
}

var (
	ipv4 = family{
		nft: "ip", hostFormat: "172.30.0.%d", hostBits: 24, podsFormat: "10.244.%d.0/24", allPods: "10.244.0.0/16",
		services: "10.96.0.0/16", everywhere: "0.0.0.0/0", forwardFlag: "ipv4/ip_forward",
	}
	ipv6 = family{
		nft: "ip6", hostFormat: "fd00:30::%d", hostBits: 64, podsFormat: "fd00:244:0:%d::/64", allPods: "fd00:244::/48",
		services: "fd00:96::/112", everywhere: "::/0", forwardFlag: "ipv6/conf/all/forwarding",
	}
)

// apiServiceIP is the first address of the first family's Services, which the `kubernetes` Service takes.
func (l *Lab) apiServiceIP() string {
	return netip.MustParsePrefix(l.families()[0].services).Addr().Next().String()
}

func (f family) address(h host) string { return fmt.Sprintf(f.hostFormat, h.id) }
func (f family) pods(h host) string    { return fmt.Sprintf(f.podsFormat, h.node) }

func (l *Lab) families() []family {
	if l.shape.IPv6First {
		return []family{ipv6, ipv4}
	}
	if l.shape.DualStack {
		return []family{ipv4, ipv6}
	}
	return []family{ipv4}
}

// eachFamily joins one value for each family, the way Kubernetes flags take them.
func (l *Lab) eachFamily(value func(family) string) string {
	var values []string
	for _, f := range l.families() {
		values = append(values, value(f))
	}
	return strings.Join(values, ",")
}
