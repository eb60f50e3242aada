// Package archive is format 1 of a backup store: what objects are called, and what they hold.
// docs/backup-format.md describes it.
package archive

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// History is one epoch of one cluster. Each has a directory of its own.
type History struct {
	Lineage string
	Epoch   int64
	// ID tells apart two histories that claim one epoch.
	ID string
}

// HistoryOf returns the history that a cluster writes.
func HistoryOf(token member.Token, epoch member.Epoch) History {
	sum := sha256.Sum256([]byte(token))
	id := hex.EncodeToString(sum[:6])
	return History{Lineage: cmp.Or(epoch.Lineage, id), Epoch: epoch.Number, ID: id}
}

// Dir starts the key of each of the history's objects.
func (h History) Dir() string {
	return fmt.Sprintf("cluster-%s/epoch-%d-%s/", h.Lineage, h.Epoch, h.ID)
}

// Kind is what an object holds.
type Kind uint8

// The kinds of object.
const (
	KindHead Kind = iota
	KindSnapshot
	KindLog
)

// Object is an entry of a history. It is kept small, since a week of log may be half a million of them.
type Object struct {
	Kind Kind
	// First and Last are the revisions of a piece of log. A snapshot's are equal.
	First, Last int64
	// UnixMilli is when Last was seen.
	UnixMilli int64
	Size      int64
}

// Point is the last one in the object.
func (o Object) Point() member.Point {
	return member.Point{Revision: o.Last, Time: time.UnixMilli(o.UnixMilli).UTC()}
}

const timeLayout = "20060102T150405.000Z"

// Key is the object's name in the store.
func (h History) Key(o Object) string {
	at := o.Point().Time.Format(timeLayout)
	switch o.Kind {
	case KindSnapshot:
		return fmt.Sprintf("%ssnapshots/%019d-%s", h.Dir(), o.Last, at)
	case KindLog:
		return fmt.Sprintf("%s%019d-%s", h.LogPrefix(o.First), o.Last, at)
	default:
		return h.Dir() + "head"
	}
}

// LogPrefix starts the key of a piece of log that begins at the revision.
func (h History) LogPrefix(first int64) string { return fmt.Sprintf("%slog/%019d-", h.Dir(), first) }

var keyPattern = regexp.MustCompile(`^cluster-([0-9a-f]{12})/epoch-(\d{1,9})-([0-9a-f]{12})/(?:head|(?:snapshots/|log/(\d{19})-)(\d{19})-([0-9T.]{19}Z))$`)

// ParseKey undoes Key. It reports false for anything else in a store, which is left alone.
func ParseKey(key string) (History, Object, bool) {
	parts := keyPattern.FindStringSubmatch(key)
	if parts == nil {
		return History{}, Object{}, false
	}
	number := func(text string) int64 { // One that is out of range does not survive the round trip below.
		value, _ := strconv.ParseInt(text, 10, 63)
		return value
	}
	history, object := History{Lineage: parts[1], Epoch: number(parts[2]), ID: parts[3]}, Object{}
	if parts[5] != "" {
		at, _ := time.Parse(timeLayout, parts[6])
		object = Object{Kind: KindSnapshot, First: number(parts[5]), Last: number(parts[5]), UnixMilli: at.UnixMilli()}
		if parts[4] != "" {
			object.Kind, object.First = KindLog, number(parts[4])
		}
	}
	valid := object.Kind == KindHead || 0 < object.First && object.First <= object.Last
	return history, object, valid && history.Key(object) == key
}
