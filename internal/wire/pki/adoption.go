package pki

import (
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
)

// Adopting takes in the credentials of a cluster that is to be adopted. Its peer CA, if given, serves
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
		}
		next.set("", peers, ca)
		next[phaseEntry], next[adoptedPeersEntry] = []byte(member.Trusting), []byte("true")
	}
	if next[serialEntry] = a[serialEntry]; a[serialEntry] == nil {
		delete(next, serialEntry)
	}
	if next.Equal(a) {
		return a, nil
	}
	return next.Reissued(), nil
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
