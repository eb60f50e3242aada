package keyspace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"quorate.dev/quorate/internal/core/member"
)

// State is the keys of a span at one revision.
type State map[member.Key]Held

// Held is a key without its value. It is zero for one that does not exist.
type Held struct {
	Created, Modified, Version, Lease int64
	// Hash stands for the value, which has Size bytes and is kept At some place.
	Hash     uint64
	At, Size int64
}

// Exists is false for the zero value.
func (h Held) Exists() bool { return h.Modified != 0 }

func (h Held) same(other Held) bool {
	return h.Exists() == other.Exists() && h.Hash == other.Hash && h.Size == other.Size && h.Lease == other.Lease
}

// Differing lists the keys whose value or lease differs, in order.
func Differing(before, after State) (keys []member.Key) {
	for key, held := range before {
		if !held.same(after[key]) {
			keys = append(keys, key)
		}
	}
	for key := range after {
		if !before[key].Exists() {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Moved is the state with another prefix in place of its own.
func (s State) Moved(from, onto member.Key) State {
	moved := make(State, len(s))
	for key, held := range s {
		moved[onto+key[len(from):]] = held
	}
	return moved
}

// CheckUndo refuses prefixes that an undo must not be given.
func CheckUndo(prefix, onto member.Key) error {
	switch {
	case prefix == "":
		return errors.New("name a --prefix; `quorate restore` brings back every key")
	case onto != "" && (strings.HasPrefix(string(onto), string(prefix)) || strings.HasPrefix(string(prefix), string(onto))):
		return fmt.Errorf("%s and %s overlap; give --to-prefix a place of its own", prefix, onto)
	}
	return nil
}

// Undo lists the keys to write, so that now becomes past, and counts those that are left alone for their leases.
// Deletions come first, and then keys in the order of their making, so that an owner is back before what it owns.
func Undo(past, now State, leasedToo bool) (keys []member.Key, leased int) {
	keys = Differing(past, now)
	all := len(keys)
	keys = slices.DeleteFunc(keys, func(key member.Key) bool { return !leasedToo && (past[key].Lease != 0 || now[key].Lease != 0) })
	slices.SortStableFunc(keys, func(a, b member.Key) int { return cmp.Compare(past[a].Created, past[b].Created) })
	return keys, all - len(keys)
}

// Room is a database's.
type Room struct {
	InUse, Quota int64
	Alarmed      bool
}

// Check refuses puts that would come near the quota, which stops every client's writes. Deletions always fit.
func (r Room) Check(past State, keys []member.Key) error {
	const perKey = 100
	var need int64
	for _, key := range keys {
		if held := past[key]; held.Exists() {
			need += (int64(len(key)) + held.Size + perKey) * 3 / 2 // A database's pages are not full.
		}
	}
	if need == 0 || !r.Alarmed && r.InUse+need <= r.Quota/10*9 {
		return nil
	}
	return fmt.Errorf("this takes about %s, and %s of the %s quota is in use. Raise spec.etcd.quota, or make room with `quorate defrag --compact`",
		member.Size(need), member.Size(r.InUse), member.Size(r.Quota))
}
