package pki

import (
	"fmt"
	"slices"
	"time"
)

// The names of credential files, which are also the keys of Secrets.
const (
	ClientCACert = "client-ca.crt"
	ClientCAKey  = "client-ca.key"
	PeerCACert   = "peer-ca.crt"
	PeerCAKey    = "peer-ca.key"
	TokenKey     = "token.key" // signs etcd's auth tokens

	ServerCert = "server.crt" // what clients see
	ServerKey  = "server.key"
	PeerCert   = "peer.crt" // raft, and the agent's API
	PeerKey    = "peer.key"
	RootCert   = "root.crt" // a client whose etcd user is root
	RootKey    = "root.key"

	// These three are what an application needs.
	CACert  = "ca.crt"
	TLSCert = "tls.crt"
	TLSKey  = "tls.key"
)

// AgentHost is a name in every peer certificate. Agents are verified by it, at whatever address.
const AgentHost = "agent.quorate.invalid"

// Files is a set of credential files, by name.
type Files map[string][]byte

// Authority is a cluster's two CAs and its token key. It is made once and outlives every member.
type Authority Files

// NewAuthority makes the CAs of a new cluster.
func NewAuthority(now time.Time) (Authority, error) {
	client, err := newCA("quorate client CA", now)
	if err != nil {
		return nil, err
	}
	peer, err := newCA("quorate peer CA", now)
	if err != nil {
		return nil, err
	}
	_, tokenKey, err := newKey()
	if err != nil {
		return nil, err
	}
	return Authority{
		ClientCACert: client.Cert, ClientCAKey: client.Key,
		PeerCACert: peer.Cert, PeerCAKey: peer.Key,
		TokenKey: tokenKey,
	}, nil
}

func (a Authority) clientCA() Pair { return Pair{Cert: a[ClientCACert], Key: a[ClientCAKey]} }
func (a Authority) peerCA() Pair   { return Pair{Cert: a[PeerCACert], Key: a[PeerCAKey]} }

// ForMember issues what an agent's CertDir holds. The hosts are every name and IP address by which
// clients and peers reach the member.
func (a Authority) ForMember(clientHosts, peerHosts []string, now time.Time) (Files, error) {
	// etcd's HTTP gateway dials etcd with the server certificate, so a Common Name in it would
	// become the etcd user of every gateway client.
	server, err := a.clientCA().issue("", slices.Concat(clientHosts, []string{"localhost", "127.0.0.1", "::1"}), now)
	if err != nil {
		return nil, fmt.Errorf("issue %s: %w", ServerCert, err)
	}
	peer, err := a.peerCA().issue("member", slices.Concat(peerHosts, []string{AgentHost}), now)
	if err != nil {
		return nil, fmt.Errorf("issue %s: %w", PeerCert, err)
	}
	root, err := a.clientCA().issue("root", nil, now)
	if err != nil {
		return nil, fmt.Errorf("issue %s: %w", RootCert, err)
	}
	return Files{
		ClientCACert: a[ClientCACert], PeerCACert: a[PeerCACert], TokenKey: a[TokenKey],
		ServerCert: server.Cert, ServerKey: server.Key,
		PeerCert: peer.Cert, PeerKey: peer.Key,
		RootCert: root.Cert, RootKey: root.Key,
	}, nil
}

// ForClient issues what an application needs. The user is its name in etcd, should auth be turned on.
func (a Authority) ForClient(user string, now time.Time) (Files, error) {
	client, err := a.clientCA().issue(user, nil, now)
	if err != nil {
		return nil, fmt.Errorf("issue a client certificate: %w", err)
	}
	return Files{CACert: a[ClientCACert], TLSCert: client.Cert, TLSKey: client.Key}, nil
}

// ForCoordinator issues what it takes to command agents.
func (a Authority) ForCoordinator(now time.Time) (Files, error) {
	peer, err := a.peerCA().issue("coordinator", nil, now)
	if err != nil {
		return nil, fmt.Errorf("issue a coordinator's certificate: %w", err)
	}
	return Files{PeerCACert: a[PeerCACert], PeerCert: peer.Cert, PeerKey: peer.Key}, nil
}
