// Package archive is the format of a backup store: what objects are called, and what they hold.
// docs/backup-format.md describes it.
package archive

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// History is one epoch of one cluster, or one branch of that epoch's backups. Each has a directory of its own.
type History struct {
	Lineage string
	Epoch   int64
	// ID tells apart two histories that claim one epoch.
	ID member.HistoryID
}

// HistoryOf returns the first history that a cluster writes in an epoch.
func HistoryOf(token member.Token, epoch member.Epoch) History {
	return History{Lineage: cmp.Or(epoch.Lineage, string(token.History())), Epoch: epoch.Number, ID: token.History()}
}

// maxBranches is how many an epoch may have. Their IDs count up from its own.
const maxBranches = 1 << 20

func (h History) serial() int64 {
	serial, _ := strconv.ParseInt(string(h.ID), 16, 64)
	return serial
}

// Branch returns the history that is a number of branches further on, or back.
func (h History) Branch(steps int64) History {
	h.ID = member.HistoryID(fmt.Sprintf("%012x", (h.serial()+steps)&(1<<48-1)))
	return h
}

// BranchOf returns how many branches on from another the history is, if it is one of them at all.
func (h History) BranchOf(first History) (int64, bool) {
	steps := (h.serial() - first.serial()) & (1<<48 - 1)
	return steps, h.Lineage == first.Lineage && h.Epoch == first.Epoch && steps < maxBranches
}

var namedHistory = regexp.MustCompile(`^([^?]*)/(cluster-[0-9a-f]{12}/epoch-\d{1,9}-[0-9a-f]{12})/?(\?.*)?$`)

// SplitURL takes the directory of a history off a store's URL. The history is zero if the URL names none.
func SplitURL(url string) (string, History) {
	if parts := namedHistory.FindStringSubmatch(url); parts != nil {
		if history, _, ok := ParseKey(parts[2] + "/head"); ok {
			return parts[1] + parts[3], history
		}
	}
	return url, History{}
}

func (h History) String() string {
	return fmt.Sprintf("cluster-%s/epoch-%d-%s", h.Lineage, h.Epoch, h.ID)
}

// Dir starts the key of each of the history's objects.
func (h History) Dir() string { return h.String() + "/" }

// Kind is what an object holds.
type Kind uint8

// The kinds of object.
const (
	KindHead Kind = iota
	KindSnapshot
	KindLog
	// KindSealedHead is a head under a name of its own, for a store that lets nothing be overwritten.
	KindSealedHead
	KindOrigin
	// KindSecrets is written anew, under the time, whenever they change.
	KindSecrets
	KindReleased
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
	case KindSealedHead:
		return h.Dir() + "heads/" + at
	case KindSecrets:
		return h.Dir() + "secrets/" + at
	default:
		return h.Dir() + singles[o.Kind]
	}
}

// singles are the objects of which a history has one.
var singles = map[Kind]string{KindHead: "head", KindOrigin: "origin", KindReleased: "released"}

// Secret reports whether the object is encrypted where there are recipients.
func (k Kind) Secret() bool { return k == KindSnapshot || k == KindLog || k == KindSecrets }

// LogPrefix starts the key of a piece of log that begins at the revision.
func (h History) LogPrefix(first int64) string { return fmt.Sprintf("%slog/%019d-", h.Dir(), first) }

// LastIn is the last revision in the key of a snapshot or a piece of log, at a fraction of ParseKey's cost.
func LastIn(key string) int64 {
	const digits = 19
	end := len(key) - len("-"+timeLayout)
	if end < digits {
		return 0
	}
	last, err := strconv.ParseUint(key[end-digits:end], 10, 62)
	if err != nil {
		return 0
	}
	return int64(last)
}

var keyPattern = regexp.MustCompile(`^cluster-([0-9a-f]{12})/epoch-(\d{1,9})-([0-9a-f]{12})/(?:[a-z]+|(?:heads/|secrets/|(?:snapshots/|log/(\d{19})-)(\d{19})-)([0-9T.]{19}Z))$`)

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
	history, object := History{Lineage: parts[1], Epoch: number(parts[2]), ID: member.HistoryID(parts[3])}, Object{}
	switch at, _ := time.Parse(timeLayout, parts[6]); {
	case parts[4] != "":
		object = Object{Kind: KindLog, First: number(parts[4]), Last: number(parts[5]), UnixMilli: at.UnixMilli()}
	case parts[5] != "":
		object = Object{Kind: KindSnapshot, First: number(parts[5]), Last: number(parts[5]), UnixMilli: at.UnixMilli()}
	case strings.Contains(key, "/secrets/"):
		object = Object{Kind: KindSecrets, UnixMilli: at.UnixMilli()}
	case parts[6] != "":
		object = Object{Kind: KindSealedHead, UnixMilli: at.UnixMilli()}
	default:
		for kind, name := range singles {
			if strings.HasSuffix(key, "/"+name) {
				object.Kind = kind
			}
		}
	}
	valid := parts[5] == "" || 0 < object.First && object.First <= object.Last
	return history, object, valid && history.Key(object) == key
}
