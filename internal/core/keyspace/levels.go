// Package keyspace reasons about users' keys: what fills a prefix, who made a revision, and which writes undo it.
package keyspace

import (
	"bytes"
	"cmp"
	"strings"

	"quorate.dev/quorate/internal/core/member"
)

const (
	registry = "/registry/"
	// maxPrefix is the longest prefix that is counted apart, and the most that is shown of a key in a ranking.
	maxPrefix = 512
)

// nextLevel returns the length of the key's next prefix after the one of a given length, or zero if it has none.
func nextLevel(key []byte, from int) int {
	end := nextSlash(key, max(from, 1))
	if end > 0 && string(key[:from]) == registry {
		// Kubernetes puts some kinds under their API group, and Services beside their Endpoints.
		if part := key[from : end-1]; bytes.IndexByte(part, '.') >= 0 || string(part) == "services" {
			return cmp.Or(nextSlash(key, end), end)
		}
	}
	return end
}

func nextSlash(key []byte, from int) int {
	if end := min(len(key), maxPrefix); from < end {
		if i := bytes.IndexByte(key[from:end], '/'); i >= 0 {
			return from + i + 1
		}
	}
	return 0
}

// kinds are those that Kubernetes stores under another name than kubectl's.
var kinds = map[string]string{
	"minions": "nodes", "controllers": "replicationcontrollers", "ingress": "ingresses", "services/specs": "services", "services/endpoints": "endpoints",
}

// kubernetesNames reads a prefix as a kind and a namespace. Both are empty for any other.
func kubernetesNames(prefix member.Key) (kind, namespace member.Key) {
	if !strings.HasPrefix(string(prefix), registry) {
		return "", ""
	}
	end := nextLevel([]byte(prefix), len(registry))
	if end == 0 {
		return "", ""
	}
	stored := string(prefix[len(registry) : end-1])
	if group, resource, grouped := strings.Cut(stored, "/"); grouped && kinds[stored] == "" {
		stored = resource + "." + group
	}
	if next := nextSlash([]byte(prefix), end); next > 0 {
		namespace = prefix[end : next-1]
	}
	return member.Key(cmp.Or(kinds[stored], stored)), namespace
}

// CommonPrefix is what two keys both begin with.
func CommonPrefix(a member.Key, b []byte) member.Key {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}
