// Package pki issues and loads a cluster's certificates. Clients chain to one CA, and peers and agents
// to another, so that a client can neither speak raft nor command an agent.
package pki

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// Authority is a cluster's two CAs, its token key, and how far a rotation has come. It outlives every
// member. Its methods return changed copies.
type Authority Files

// The entries of an Authority besides the files that members get.
const (
	// nextPrefix marks the CA that a rotation leads to.
	nextPrefix = "next-"
	// serialEntry counts the changes. Of two copies, the one with the higher count is current.
	serialEntry    = "serial"
	phaseEntry     = "rotation"
	confirmedEntry = "confirmed"
	// abandonedEntry has the clients' CAs that a rotation led to, and issued from, before the spec named another.
	abandonedEntry = nextPrefix + "abandoned-client-ca.crt"
)

// role is what a CA is for.
type role struct{ users, certFile, keyFile string }

var (
	clients = role{"clients", ClientCACert, ClientCAKey}
	peers   = role{"peers", PeerCACert, PeerCAKey}
	roles   = []role{clients, peers}
)

// NewAuthority makes the CAs of a new cluster.
func NewAuthority(now time.Time) (Authority, error) {
	a := Authority{}
	for _, r := range roles {
		ca, err := newCA(r.users, now)
		if err != nil {
			return nil, err
		}
		a.set("", r, ca)
	}
	var err error
	_, a[TokenKey], err = newKey()
	return a, err
}

func (a Authority) current(r role) Pair { return Pair{Cert: a[r.certFile], Key: a[r.keyFile]} }

func (a Authority) next(r role) (Pair, bool) {
	cert, rotating := a[nextPrefix+r.certFile]
	return Pair{Cert: cert, Key: a[nextPrefix+r.keyFile]}, rotating
}

func (a Authority) set(prefix string, r role, ca Pair) {
	a[prefix+r.certFile], a[prefix+r.keyFile] = ca.Cert, ca.Key
}

// Serial rises with every change that all members must follow.
func (a Authority) Serial() int {
	serial, _ := strconv.Atoi(string(a[serialEntry]))
	return serial
}

// Reissued is the authority under which every certificate is issued again.
func (a Authority) Reissued() Authority {
	next := maps.Clone(a)
	next[serialEntry] = []byte(strconv.Itoa(a.Serial() + 1))
	return next
}

// Issuance differs between authorities whose members' files must differ.
func (a Authority) Issuance() member.Issuance {
	return member.Issuance(strconv.Itoa(a.Serial()) + "-" + digest(a[phaseEntry], a[ClientCAKey], a[PeerCAKey], a[nextPrefix+ClientCAKey], a[nextPrefix+PeerCAKey]))
}

// Equal reports whether both have the same entries.
func (a Authority) Equal(other Authority) bool { return maps.EqualFunc(a, other, bytes.Equal) }

// Extended gives Quorate's own CAs a new life once they have aged, even after they have expired.
// Whoever holds the keys may do so alone, since the results vouch for the same certificates.
func (a Authority) Extended(now time.Time) Authority {
	next := maps.Clone(a)
	for _, r := range roles {
		if cert := a.current(r).extended(now); cert != nil {
			next[r.certFile] = cert
		}
	}
	return next
}

// Password is derived from the token key, so that it is the same whenever and wherever it is asked for,
// and is never sent to an agent.
func Password(tokenKey []byte, user member.User) string {
	mac := hmac.New(sha256.New, tokenKey)
	fmt.Fprintf(mac, "password %q %t %d", user.Name, user.Password, user.Serial)
	return strings.ToLower(base32.StdEncoding.EncodeToString(mac.Sum(nil)[:20]))
}

func digest(parts ...[]byte) string {
	sum := sha256.Sum256(bytes.Join(parts, []byte{0}))
	return fmt.Sprintf("%x", sum[:6])
}
