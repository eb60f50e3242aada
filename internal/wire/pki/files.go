package pki

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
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
	// etcd dials its peers with this one. It has no names, which is what passes an adopted member's
	// check of the source address.
	DialCert = "peer-dial.crt"
	DialKey  = "peer-dial.key"
	RootCert = "root.crt" // a client whose etcd user is root
	RootKey  = "root.key"

	// These are what an application needs.
	CACert       = "ca.crt"
	TLSCert      = "tls.crt"
	TLSKey       = "tls.key"
	Username     = "username"
	PasswordFile = "password"

	// Issued says what a set of files was issued from. It is written last.
	Issued = "issued"
)

// AgentHost is a name in every peer certificate. Agents are verified by it, at whatever address.
const AgentHost = "agent.quorate.invalid"

// localHosts are in every server certificate. An agent reaches its etcd by the first.
var localHosts = []string{"localhost", "127.0.0.1", "::1"}

// Files is a set of credential files, by name.
type Files map[string][]byte

// A Request is a set of files that should exist.
type Request struct {
	authority Authority
	fixed     Files
	leaves    []leaf
	// heirs are the recipients of a bequest, one to a line.
	heirs string
}

// Member is what an agent's CertDir holds. The hosts are every name and IP address by which clients and
// peers reach the member.
func (a Authority) Member(clientHosts, peerHosts []string) Request {
	fixed := a.oldFiles()
	fixed[ClientCACert], fixed[PeerCACert], fixed[TokenKey] = a.anchors(clients), a.anchors(peers), a[TokenKey]
	peerCA := a.signer(peers, member.Reissuing)
	r := Request{authority: a, fixed: fixed, leaves: []leaf{
		// It stays with the old CA for as long as clients may know no other. etcd's HTTP gateway dials etcd
		// with it, so a Common Name would become the etcd user of every gateway client.
		{ServerCert, ServerKey, a.signer(clients, member.Dropping), "", slices.Concat(clientHosts, localHosts), leafLifetime},
		{PeerCert, PeerKey, peerCA, "member", slices.Concat(peerHosts, []string{AgentHost}), leafLifetime},
		{DialCert, DialKey, peerCA, "member", nil, leafLifetime},
		{RootCert, RootKey, a.signer(clients, member.Reissuing), member.Root, nil, leafLifetime},
	}}
	if own, apart := a.agentCA(); apart {
		fixed[raftOnlyFile] = a.current(peers).anchor()
		r.leaves = append(r.leaves, leaf{nextPrefix + PeerCert, nextPrefix + PeerKey, own, "member", []string{AgentHost}, leafLifetime})
	}
	return r
}

// Use says whether Quorate can replace an application's files where they are used.
type Use bool

// The uses.
const (
	// Mounted files last a year, and are renewed in place.
	Mounted Use = true
	// Copied files last as long as their CA, since a renewal would not reach the copies.
	Copied Use = false
)

// Client is what an application needs to be the given etcd user. A user with a password gets a
// certificate with no Common Name, as etcd's HTTP gateway demands.
func (a Authority) Client(user member.User, clientTLS bool, use Use) Request {
	r := Request{authority: a, fixed: Files{}}
	l := leaf{TLSCert, TLSKey, a.signer(clients, member.Reissuing), string(user.Name), nil, caLifetime}
	if user.Password {
		r.fixed[Username], r.fixed[PasswordFile] = []byte(user.Name), []byte(Password(a[TokenKey], user))
	}
	if user.Password && user.Name != member.Root { // root has both only on its way to a certificate alone.
		l.commonName = ""
	}
	if use == Mounted {
		l.lifetime = leafLifetime
	}
	if clientTLS {
		r.fixed[CACert], r.leaves = a.chains(clients), []leaf{l}
	}
	return r
}

// Issuer is the CA that clients' certificates now come from. Any other that clients must trust follows its certificate.
func (a Authority) Issuer() Pair {
	signer := a.signer(clients, member.Reissuing)
	return Pair{Cert: onlyCertificates(signer.Cert, a.chains(clients)), Key: signer.Key}
}

// Coordinator is what it takes to command agents. During a rotation it has a certificate from each CA,
// and so works however far the agents have come.
func (a Authority) Coordinator() Request {
	if own, apart := a.agentCA(); apart {
		return Request{authority: a, fixed: Files{PeerCACert: own.Cert}, leaves: []leaf{{PeerCert, PeerKey, own, "coordinator", nil, caLifetime}}}
	}
	r := Request{authority: a, fixed: Files{PeerCACert: a.chains(peers)}, leaves: []leaf{{PeerCert, PeerKey, a.current(peers), "coordinator", nil, caLifetime}}}
	if next, rotating := a.next(peers); rotating {
		r.leaves = append(r.leaves, leaf{nextPrefix + PeerCert, nextPrefix + PeerKey, next, "coordinator", nil, caLifetime})
	}
	return r
}

// With adds a file of the caller's.
func (r Request) With(name string, data []byte) Request {
	r.fixed[name] = data
	return r
}

// Fingerprint is equal for requests that the same files meet.
func (r Request) Fingerprint() string {
	var parts [][]byte
	for name, data := range r.fixed {
		parts = append(parts, append([]byte(name), data...))
	}
	for _, l := range r.leaves {
		parts = append(parts, fmt.Appendf(nil, "%s %s %q %q", l.certFile, l.issuer.Cert, l.commonName, l.hosts))
	}
	if r.heirs != "" {
		parts = append(parts, []byte(r.bequestMark()))
	}
	slices.SortFunc(parts, bytes.Compare)
	return string(r.authority.Issuance()) + " " + digest(parts...)
}

// Issue makes the files.
func (r Request) Issue(now time.Time) (Files, error) {
	files := Files{Issued: fmt.Appendf(nil, "%s %s\n", r.Fingerprint(), now.UTC().Format(time.RFC3339Nano))}
	for name, data := range r.fixed {
		files[name] = data
	}
	if r.heirs != "" {
		var err error
		if files[BequestFile], err = r.sealBequest(); err != nil {
			return nil, err
		}
	}
	return issueAll(files, now, r.leaves...)
}

// Stale reports whether files with the given Issued entry were made for another request, or have used
// two thirds of their life.
func (r Request) Stale(issued []byte, now time.Time) bool {
	when, same := strings.CutPrefix(strings.TrimSpace(string(issued)), r.Fingerprint()+" ")
	at, err := time.Parse(time.RFC3339Nano, when)
	if !same || err != nil || now.Before(at.Add(-clockSkew)) {
		return true
	}
	return slices.ContainsFunc(r.leaves, func(l leaf) bool { return now.Sub(at) > l.lifetime/3*2 })
}

// MetBy reports whether the files are fresh and whole.
func (r Request) MetBy(source Source, now time.Time) bool {
	if issued, _ := source.Read(Issued); r.Stale(issued, now) || r.heirs != "" && string(Bequest(source).Mark) != r.bequestMark() {
		return false
	}
	for name, want := range r.fixed {
		if got, _ := source.Read(name); !bytes.Equal(got, want) {
			return false
		}
	}
	return !slices.ContainsFunc(r.leaves, func(l leaf) bool {
		cert, _ := source.Read(l.certFile)
		key, _ := source.Read(l.keyFile)
		pair, err := tls.X509KeyPair(cert, key)
		return err != nil || now.After(pair.Leaf.NotAfter) && now.Before(Expiry(l.issuer.Cert))
	})
}

// ForMember issues what an agent's CertDir holds.
func (a Authority) ForMember(clientHosts, peerHosts []string, now time.Time) (Files, error) {
	return a.Member(clientHosts, peerHosts).Issue(now)
}

// ForClient issues files that an application is given once. The user is its name in etcd, should auth be turned on.
func (a Authority) ForClient(user member.UserName, now time.Time) (Files, error) {
	return a.Client(member.User{Name: user}, true, Copied).Issue(now)
}

// ForCoordinator issues what it takes to command agents.
func (a Authority) ForCoordinator(now time.Time) (Files, error) { return a.Coordinator().Issue(now) }

// Inspected are the files of a member whose expiry is reported.
var Inspected = []string{ServerCert, PeerCert, RootCert, ClientCACert, PeerCACert}

// Inspect describes a member's files. A missing file shows as a missing entry, and one that cannot be read is an error.
func Inspect(source Source) (_ member.Certificates, unread error) {
	read := func(name string) []byte {
		data, err := source.Read(name)
		if !errors.Is(err, fs.ErrNotExist) {
			unread = errors.Join(unread, err)
		}
		return data
	}
	stage, _, _ := strings.Cut(string(read(Issued)), " ")
	found := member.Certificates{Issuance: member.Issuance(stage), Trust: digest(read(ClientCACert), read(PeerCACert)), Expiries: map[string]time.Time{}}
	for _, name := range Inspected {
		if expiry := Expiry(read(name)); !expiry.IsZero() {
			found.Expiries[name] = expiry
		}
	}
	return found, unread
}
