// Package member is the vocabulary that agents, the planner and the coordinator share.
// Its JSON forms are version 1 of the agent's API: fields may be added, never changed.
package member

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
)

// Name names a member's home: a pod and its claim, or a host. A name never passes to another home.
type Name string

// NameFor returns the name of a cluster's home with the given ordinal.
func NameFor(prefix string, ordinal int) Name {
	return Name(prefix + "-" + strconv.Itoa(ordinal))
}

// Compare orders the names of one cluster by ordinal, so that main-10 follows main-9.
func (n Name) Compare(other Name) int {
	return cmp.Or(cmp.Compare(len(n), len(other)), cmp.Compare(n, other))
}

// ID is an etcd member ID or cluster ID. It prints in hexadecimal, as etcdctl does. Zero is "none".
type ID uint64

func (id ID) String() string {
	if id == 0 {
		return ""
	}
	return strconv.FormatUint(uint64(id), 16)
}

// MarshalText keeps IDs out of JSON numbers, which lose precision above 2^53.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*id = 0
		return nil
	}
	value, err := strconv.ParseUint(string(text), 16, 64)
	if err != nil {
		return fmt.Errorf("%q is not a hexadecimal etcd ID", text)
	}
	*id = ID(value)
	return nil
}

// DiskID names one life of a disk. A disk that is wiped or set aside gets a new one.
type DiskID string

// Token is a cluster's random founding token, from which etcd derives its IDs.
type Token string

// RunID names one run of a member. An order that names it cannot act on a later run.
type RunID string

// Zone is a failure domain, such as an availability zone. Empty is "unknown".
type Zone string

// Random returns a new identifier that is unique for all practical purposes.
func Random[T ~string]() T { return T(strings.ToLower(rand.Text()[:20])) }
