package member

import (
	"fmt"
	"net"
	"net/url"
	"strconv"
)

// DefaultPort is etcd's usual client port.
const DefaultPort = 2379

// PortsPerMember is how many consecutive ports a member uses.
const PortsPerMember = 4

// Address is where a member is reached. It uses four consecutive ports: clients, peers, probes and
// the agent's API. etcd's member list is thus enough to find every agent.
type Address struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

// AddressOfPeer returns the address of the member that has the given peer URL.
func AddressOfPeer(peerURL string) (Address, error) {
	parsed, err := url.Parse(peerURL)
	if err != nil {
		return Address{}, fmt.Errorf("peer URL: %w", err)
	}
	port, err := strconv.Atoi(parsed.Port())
	if err != nil {
		return Address{}, fmt.Errorf("peer URL %q has no port", peerURL)
	}
	return Address{Host: parsed.Hostname(), Port: port - 1}, nil
}

func (a Address) at(offset int) string {
	return net.JoinHostPort(a.Host, strconv.Itoa(a.Port+offset))
}

// Client is the gate's host and port.
func (a Address) Client() string { return a.at(0) }

// Peer is the host and port of raft traffic.
func (a Address) Peer() string { return a.at(1) }

// Probe is the host and port of probes, which need no certificate.
func (a Address) Probe() string { return a.at(2) }

// Agent is the host and port of the agent's API.
func (a Address) Agent() string { return a.at(3) }

// ClientURL is what clients dial.
func (a Address) ClientURL(clientTLS bool) string {
	if clientTLS {
		return "https://" + a.Client()
	}
	return "http://" + a.Client()
}

// PeerURL identifies the member in etcd's member list.
func (a Address) PeerURL() string { return "https://" + a.Peer() }

// ProbeURL is the base of /livez and /readyz.
func (a Address) ProbeURL() string { return "http://" + a.Probe() }
