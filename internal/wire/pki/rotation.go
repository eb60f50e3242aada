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
	if bytes.Equal(ca.Cert, a.destination().Cert) {
		return a, nil
	}
	if err := ca.try(localHosts, now); err != nil {
		return nil, err
	}
	return a.leadTo(ca, unused)
}

// Unbring leads from a user's CA, which nobody renews once the spec does not name it, to one of Quorate's own.
func (a Authority) Unbring(unused bool, now time.Time) (_ Authority, err error) {
	if last := a.destination(); last.ours() || last.anchor() == nil || unused && a[inheritedEntry] != nil {
		return a, nil
	}
	ca := a.current(clients)
	if !ca.ours() {
		if ca, err = newCA(clients.users, now); err != nil {
			return nil, err
		}
	}
	return a.leadTo(ca, unused)
}

// destination is the clients' CA that is left once any rotation has ended.
func (a Authority) destination() Pair {
	if coming, rotating := a.next(clients); rotating {
		return coming
	}
	return a.current(clients)
}

// leadTo makes a CA the destination. One that may have issued a client's certificate stays trusted until a person consents.
func (a Authority) leadTo(ca Pair, unused bool) (Authority, error) {
	coming, rotating := a.next(clients)
	next, stays := a.Reissued(), ca.sameAs(a.current(clients))
	switch {
	case stays && rotating && a.phase() == member.Trusting && a[abandonedEntry] == nil:
		return a.withoutNextClientCA(), nil
	case unused && a[inheritedEntry] == nil || stays && !rotating:
		next.set("", clients, ca)
		return next, nil
	case ca.sameAs(coming): // It has been renewed.
	case a.phase() != "" && unused: // An inherited rotation goes first, and must not hold the founding up.
		return a, nil
	case a.phase() == member.Dropping || a.phase() != "" && !rotating:
		return nil, ErrRotating
	default:
		if a.phase() == member.Reissuing && !coming.sameAs(a.current(clients)) {
			next[abandonedEntry] = onlyCertificates(a[abandonedEntry], coming.anchor())
		}
		if delete(next, confirmedEntry); !stays {
			next[phaseEntry] = []byte(member.Trusting)
		}
	}
	next.set(nextPrefix, clients, ca)
	return next, nil
}

// withoutNextClientCA turns back from a CA that has issued nothing yet.
func (a Authority) withoutNextClientCA() Authority {
	next := a.Reissued()
	delete(next, nextPrefix+ClientCACert)
	delete(next, nextPrefix+ClientCAKey)
	delete(next, abandonedEntry)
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
	if r == clients && a[abandonedEntry] != nil {
		return onlyCertificates(a.current(r).anchor(), a[abandonedEntry], next.anchor())
	}
	return slices.Concat(a.current(r).anchor(), next.anchor())
}

// chains is what everyone else trusts: both CAs, until the last member has left the old one.
func (a Authority) chains(r role) []byte {
	next, _ := a.next(r)
	if bytes.Equal(next.Cert, a.current(r).Cert) {
		return next.Cert
	}
	return slices.Concat(a.current(r).Cert, next.Cert)
}
