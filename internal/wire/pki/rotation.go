package pki

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// ErrRotating is the error for a rotation that is asked for during another.
var ErrRotating = errors.New("a CA rotation is in progress; `quorate certs status` says what it waits for")

func (a Authority) phase() member.Phase { return member.Phase(a[phaseEntry]) }

// Rotation is what the planner needs to know of the authority.
func (a Authority) Rotation() member.Rotation {
	if a == nil {
		return member.Rotation{}
	}
	_, clientCA := a.next(clients)
	return member.Rotation{
		Issuance: a.Issuance(), Phase: a.phase(), NeedsConsent: clientCA && a[confirmedEntry] == nil, OldPeerCA: a[adoptedPeersEntry] != nil,
		Inherited: member.Digest(a[inheritedEntry]),
	}
}

// Rotate starts to replace the peer CA and, if asked, the clients' CA.
func (a Authority) Rotate(clientCA bool, now time.Time) (Authority, error) {
	if a.phase() != "" {
		return nil, ErrRotating
	}
	next := a.Reissued()
	next[phaseEntry] = []byte(member.Trusting)
	for _, r := range roles {
		if r == clients && !clientCA {
			continue
		}
		ca, err := newCA(r.users, now)
		if err != nil {
			return nil, err
		}
		next.set(nextPrefix, r, ca)
	}
	return next, nil
}

// Bring makes a user's CA the clients' CA: at once if nothing has been issued yet or it is a renewal,
// and otherwise by a rotation. The source has tls.crt and tls.key, and may have the root in ca.crt.
func (a Authority) Bring(source Source, unused bool, now time.Time) (Authority, error) {
	ca, err := readCA(source, TLSCert, TLSKey, now)
	if err != nil {
		return nil, err
	}
	root, _ := source.Read(CACert)
	ca.Cert = onlyCertificates(ca.Cert, root)
	coming, rotating := a.next(clients)
	switch {
	case rotating && a.phase() == member.Trusting && ca.sameAs(a.current(clients)):
		return a.withoutNextClientCA(), nil
	case bytes.Equal(ca.Cert, a[ClientCACert]) || bytes.Equal(ca.Cert, coming.Cert):
		return a, nil
	}
	if err := ca.try(localHosts, now); err != nil {
		return nil, err
	}
	next := a.Reissued()
	switch {
	case unused && a[inheritedEntry] == nil || ca.sameAs(a.current(clients)):
		next.set("", clients, ca)
	case ca.sameAs(coming):
		next.set(nextPrefix, clients, ca)
	case a.phase() != "" && unused: // An inherited rotation goes first, and must not hold the founding up.
		return a, nil
	case a.phase() != "":
		return nil, ErrRotating
	default:
		next.set(nextPrefix, clients, ca)
		next[phaseEntry] = []byte(member.Trusting)
	}
	return next, nil
}

// withoutNextClientCA turns back from a CA that has issued nothing yet.
func (a Authority) withoutNextClientCA() Authority {
	next := a.Reissued()
	delete(next, nextPrefix+ClientCACert)
	delete(next, nextPrefix+ClientCAKey)
	if _, peersToo := a.next(peers); !peersToo {
		delete(next, phaseEntry)
	}
	return next
}

func readCA(source Source, certFile, keyFile string, now time.Time) (Pair, error) {
	cert, certErr := source.Read(certFile)
	key, keyErr := source.Read(keyFile)
	if certErr != nil || keyErr != nil {
		return Pair{}, fmt.Errorf("a CA needs %s and %s: %w", certFile, keyFile, errors.Join(certErr, keyErr))
	}
	ca := Pair{Cert: onlyCertificates(cert), Key: key}
	return ca, ca.check(now)
}

// Consent lets the rotation drop the old CA, which cuts off the clients that still rely on it.
func (a Authority) Consent() (Authority, error) {
	switch rotation := a.Rotation(); {
	case rotation.Phase == "":
		return nil, errors.New("no CA rotation is in progress; `quorate certs rotate --ca` starts one")
	case !rotation.NeedsConsent:
		return a, nil
	case rotation.Phase == member.Trusting:
		return nil, errors.New("no client has a certificate from the new CA yet, so all would be cut off; `quorate certs status` says when to finish")
	}
	next := a.Reissued()
	next[confirmedEntry] = []byte("true")
	return next, nil
}

// Advance begins the next phase, if the authority is still at the stage that every member has reached.
func (a Authority) Advance(reached member.Issuance) Authority {
	if a.Issuance() != reached {
		return a
	}
	next := a.Reissued()
	switch a.phase() {
	case member.Trusting:
		next[phaseEntry] = []byte(member.Reissuing)
	case member.Reissuing:
		next[phaseEntry] = []byte(member.Dropping)
	case member.Dropping:
		for _, r := range roles {
			next.set("", r, a.signer(r, member.Dropping))
		}
		maps.DeleteFunc(next, func(name string, _ []byte) bool {
			return name == phaseEntry || name == confirmedEntry || name == adoptedPeersEntry || bytes.HasPrefix([]byte(name), []byte(nextPrefix))
		})
	default:
		return a
	}
	return next
}

// signer is the next CA from the given phase on, and otherwise the current one.
func (a Authority) signer(r role, from member.Phase) Pair {
	if next, rotating := a.next(r); rotating && (a.phase() == from || a.phase() == member.Dropping) {
		return next
	}
	return a.current(r)
}

// anchors is what members trust.
func (a Authority) anchors(r role) []byte {
	next, rotating := a.next(r)
	if rotating && a.phase() == member.Dropping {
		return next.anchor()
	}
	return slices.Concat(a.current(r).anchor(), next.anchor())
}

// chains is what everyone else trusts: both CAs, until the last member has left the old one.
func (a Authority) chains(r role) []byte {
	next, _ := a.next(r)
	return slices.Concat(a.current(r).Cert, next.Cert)
}
