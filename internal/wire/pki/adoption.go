package pki

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

const (
	// oldPrefix marks the files with which agents reach the members of a cluster that is being adopted.
	oldPrefix = "old-"
	// adoptedPeersEntry is there while the peer CA is that of an adopted cluster.
	adoptedPeersEntry = "adopted-peer-ca"
	// raftOnly is that entry's value if agents do not trust the CA. Commit 6f19925 wrote "true", and its agents know no other CA.
	raftOnly = "raft-only"
	// raftOnlyFile names, among a member's files, the CA in PeerCACert that its agent does not trust.
	raftOnlyFile = "raft-only-ca.crt"
)

// Adopting takes in the credentials of a cluster that is to be adopted. Its peer CA, if given, serves for raft
// until the old members have gone, and is then rotated away with no person needed.
func (a Authority) Adopting(source Source, now time.Time) (Authority, error) {
	next := a.Reissued()
	for _, name := range []string{CACert, TLSCert, TLSKey, Username, PasswordFile} {
		data, err := source.Read(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if delete(next, oldPrefix+name); len(data) > 0 {
			next[oldPrefix+name] = data
		}
	}
	if _, err := source.Read(PeerCACert); err == nil {
		ca, err := readCA(source, PeerCACert, PeerCAKey, now)
		if err == nil && !ca.sameAs(a.current(peers)) {
			err = ca.try([]string{AgentHost}, now)
		}
		if err != nil {
			return nil, fmt.Errorf("the old peers' CA: %w", err)
		}
		// The cluster's own CA stays trusted, so agents that run already can still be reached.
		if a[adoptedPeersEntry] == nil {
			next.set(nextPrefix, peers, a.current(peers))
			next[adoptedPeersEntry] = []byte(raftOnly)
		}
		next.set("", peers, ca)
		next[phaseEntry] = []byte(member.Trusting)
	}
	if next[serialEntry] = a[serialEntry]; a[serialEntry] == nil {
		delete(next, serialEntry)
	}
	if next.Equal(a) {
		return a, nil
	}
	return next.Reissued(), nil
}

// agentCA is the cluster's own peer CA, while raft runs under one that others hold too.
func (a Authority) agentCA() (Pair, bool) {
	own, _ := a.next(peers)
	return own, string(a[adoptedPeersEntry]) == raftOnly && !own.sameAs(a.current(peers))
}

// agentFiles shows a member's files as its agent's API uses them: with nothing of an adopted cluster's CA.
type agentFiles struct{ Source }

// Read implements Source.
func (f agentFiles) Read(name string) ([]byte, error) {
	barred, err := f.Source.Read(raftOnlyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return f.Source.Read(name)
	} else if err != nil {
		return nil, err
	}
	if name == PeerCACert {
		trusted, err := f.Source.Read(name)
		return bytes.ReplaceAll(trusted, barred, nil), err
	}
	shown, _ := f.Source.Read(PeerCert)
	leaves, cas := certificates(shown), certificates(barred)
	if (name == PeerCert || name == PeerKey) && len(leaves) > 0 && len(cas) > 0 && bytes.Equal(leaves[0].RawIssuer, cas[0].RawSubject) {
		name = nextPrefix + name
	}
	return f.Source.Read(name)
}

// oldFiles are what members get of an adopted cluster's credentials.
func (a Authority) oldFiles() Files {
	files := Files(maps.Clone(a))
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return !strings.HasPrefix(name, oldPrefix) })
	return files
}

// Old reads, from a member's files, the credentials for the cluster that is being adopted.
type Old struct{ Source }

// Read implements Source.
func (o Old) Read(name string) ([]byte, error) { return o.Source.Read(oldPrefix + name) }
