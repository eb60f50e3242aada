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

// revivedAs allows for a lease that has been granted anew.
func (h Held) revivedAs(other Held) bool {
	if h.Lease != 0 && other.Lease != 0 {
		h.Lease = other.Lease
	}
	return h.same(other)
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
		return errors.New("name the keys to bring back, as in --prefix /shop/")
	case onto != "" && (strings.HasPrefix(string(onto), string(prefix)) || strings.HasPrefix(string(prefix), string(onto))):
		return fmt.Errorf("%s and %s overlap; give --to-prefix a place of its own", prefix, onto)
	case onto != "" && strings.HasSuffix(string(prefix), "/") && !strings.HasSuffix(string(onto), "/"):
		return fmt.Errorf("%s ends in a slash and %s does not, so the keys would run into it; use --to-prefix %[2]s/", prefix, onto)
	}
	return nil
}

// Undo lists the keys to write, so that now becomes past, and counts those that are left alone for their leases.
// Deletions come first, and then keys in the order of their making, so that an owner is back before what it owns.
func Undo(past, now State, leasedToo bool) (keys []member.Key, leased int) {
	keys = slices.DeleteFunc(Differing(past, now), func(key member.Key) bool { return past[key].revivedAs(now[key]) })
	all := len(keys)
	keys = slices.DeleteFunc(keys, func(key member.Key) bool { return !leasedToo && (past[key].Lease != 0 || now[key].Lease != 0) })
	slices.SortStableFunc(keys, func(a, b member.Key) int { return cmp.Compare(past[a].Created, past[b].Created) })
	return keys, all - len(keys)
}

// Resume sorts out the keys of an undo that began at a baseline, and was cut short. Those that differ from the past
// are still to write, unless somebody has changed them since. Those that differed then and do not now are written.
func Resume(past, baseline, now State, leasedToo bool) (write, written, changed []member.Key) {
	differ, _ := Undo(past, now, leasedToo)
	for _, key := range differ {
		if now[key].Modified == baseline[key].Modified {
			write = append(write, key)
		} else {
			changed = append(changed, key)
		}
	}
	planned, _ := Undo(past, baseline, leasedToo)
	return write, slices.DeleteFunc(planned, func(key member.Key) bool { return !past[key].revivedAs(now[key]) }), changed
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
	switch {
	case need > 0 && r.Alarmed:
		return errors.New("the quota is full, and etcd takes no puts. Raise spec.etcd.quota or delete keys, and wait until `quorate status` says healthy")
	case need > 0 && r.InUse+need > r.Quota/10*9:
		return fmt.Errorf("with these keys, %s would be in use, which is over nine tenths of the %s quota. Raise spec.etcd.quota, or make room first",
			member.Size(r.InUse+need), member.Size(r.Quota))
	}
	return nil
}
