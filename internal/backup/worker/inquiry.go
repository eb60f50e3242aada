package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/core/keyspace"
	"quorate.dev/quorate/internal/core/member"
)

const (
	// inquiryMemory is the most that an inquiry's heap takes, and leastMemory the least that one is begun with.
	inquiryMemory = 150 << 20
	leastMemory   = 24 << 20
	// An answer is one message. These bound its values, which grow by a third in JSON, and all else in it.
	maxValues = 2 << 20
	maxLines  = 1 << 20
	lineSize  = 250
)

// inquiry is a session that answers a question about the keys.
type inquiry struct {
	*session
	member.Inquiry
	// memory is what it may take, so that it is never what has the member killed.
	memory   int64
	excerpts *rebuild.Excerpts
	// values and lines count the bytes in the answer.
	values, lines int
}

func (s *session) inquire(ctx context.Context) error {
	answer := map[member.TaskKind]func(*inquiry, context.Context) error{
		member.TaskUsage: (*inquiry).usage, member.TaskWriters: (*inquiry).writers, member.TaskHistory: (*inquiry).history,
		member.TaskGet: (*inquiry).get, member.TaskDiff: (*inquiry).diff, member.TaskUndo: (*inquiry).undo,
	}[s.Task.Kind]
	if answer == nil || s.Task.Inquiry == nil {
		return fmt.Errorf("this release of Quorate has no task %q", s.Task.Kind)
	}
	q := &inquiry{session: s, Inquiry: *s.Task.Inquiry, memory: inquiryMemory}
	if free, known := freeMemory(); known {
		if q.memory = min(q.memory, free/2); q.memory < leastMemory {
			return fmt.Errorf("only %s of memory is left here, and etcd needs it more; raise the member's limit", member.Size(free))
		}
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(q.memory))
	err := answer(q, ctx)
	if q.excerpts != nil {
		q.excerpts.Close()
	}
	if encoded, _ := json.Marshal(s.result); len(encoded) > job.MaxMessage-64<<10 { //nolint:errchkjson // Sending it would say so.
		s.result.Findings = member.Findings{}
		return fmt.Errorf("the answer is over %d MiB; ask for less", job.MaxMessage>>20)
	}
	return err
}

// excerpt reads a span at a point. An inquiry has at most three.
func (q *inquiry) excerpt(ctx context.Context, at member.Point, span member.Span) (_ *rebuild.Excerpt, err error) {
	if q.excerpts == nil {
		if err := q.loadBackups(ctx); err != nil {
			return nil, err
		} else if err := os.MkdirAll(q.Scratch, 0o700); err != nil {
			return nil, err
		}
		if q.excerpts, err = rebuild.NewExcerpts(q.Scratch, q.memory*3/10); err != nil {
			return nil, err
		}
	}
	line, err := q.line(at)
	if err != nil {
		return nil, err
	}
	x, notes, err := q.excerpts.At(ctx, rebuild.Request{From: q.place, Catalog: line, To: at}, span)
	if q.result.Notes = append(q.result.Notes, notes...); err == nil {
		q.noteGap(at, x.Point)
	}
	return x, err
}

func (q *inquiry) loadBackups(ctx context.Context) error {
	if q.isFile(ctx) {
		return fmt.Errorf("%s is one snapshot file, and this reads a store of Quorate's backups", q.place.Name)
	}
	if err := q.load(ctx); err != nil {
		return err
	}
	q.result.Source = q.place.Name
	return nil
}

// fits reports whether the answer has room for one more line, and then counts it. The first always fits.
func (q *inquiry) fits(lines int, key member.Key, values int64) bool {
	if !q.Values {
		values = 0
	}
	size := lineSize + 3*len(key.String())
	if q.result.More = lines >= q.Limit || lines > 0 && (q.lines+size > maxLines || q.values+int(values) > maxValues); !q.result.More {
		q.lines += size
	}
	return !q.result.More
}

// wantsValue reports whether a value goes into the answer, and then counts it.
func (q *inquiry) wantsValue(size int) bool {
	if !q.Values || q.values+size > maxValues {
		return false
	}
	q.values += size
	return true
}

// entry is nil for a key that does not exist.
func (q *inquiry) entry(key member.Key, held keyspace.Held) (entry *member.Entry, err error) {
	if !held.Exists() {
		return nil, nil
	}
	entry = &member.Entry{Key: key, Created: held.Created, Modified: held.Modified, Version: held.Version, Content: member.Content{Size: int(held.Size), Lease: held.Lease}}
	if q.wantsValue(entry.Size) {
		entry.Value, err = q.excerpts.Value(held)
	}
	return entry, err
}

func (q *inquiry) get(ctx context.Context) error {
	x, err := q.excerpt(ctx, q.Task.Restore.To, q.Span)
	if err != nil {
		return err
	}
	q.result.Point, q.result.Keys, q.result.Entries = x.Point, len(x.State), []member.Entry{}
	for _, key := range q.skip(slices.Sorted(maps.Keys(x.State))) {
		if !q.fits(len(q.result.Entries), key, x.State[key].Size) {
			break
		}
		entry, err := q.entry(key, x.State[key])
		if err != nil {
			return err
		}
		q.result.Entries = append(q.result.Entries, *entry)
	}
	return nil
}

func (q *inquiry) skip(sorted []member.Key) []member.Key {
	first, _ := slices.BinarySearch(sorted, q.After+"\x00")
	return sorted[first:]
}

func (q *inquiry) diff(ctx context.Context) error {
	before, err := q.excerpt(ctx, q.Since, q.Span)
	if err != nil {
		return err
	}
	after, err := q.excerpt(ctx, q.Task.Restore.To, q.Span)
	if err != nil {
		return err
	}
	keys := keyspace.Differing(before.State, after.State)
	q.result.Since, q.result.Point, q.result.Keys = before.Point, after.Point, len(keys)
	return q.listDifferences(q.skip(keys), before.State, after.State)
}

func (q *inquiry) listDifferences(keys []member.Key, before, after keyspace.State) error {
	q.result.Differences = []member.Difference{}
	for _, key := range keys {
		if !q.fits(len(q.result.Differences), key, before[key].Size+after[key].Size) {
			break
		}
		was, err := q.entry(key, before[key])
		is, alsoErr := q.entry(key, after[key])
		if err = errors.Join(err, alsoErr); err != nil {
			return err
		}
		q.result.Differences = append(q.result.Differences, member.Difference{Key: key, Before: was, After: is})
	}
	return nil
}
