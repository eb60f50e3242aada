package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/core/keyspace"
	"quorate.dev/quorate/internal/core/member"
)

// largeDeletion keys in one revision are one line.
const largeDeletion = 10

// history reads the log from its end, and no snapshot. The answer has the oldest change first.
func (q *inquiry) history(ctx context.Context) error {
	if err := q.loadBackups(ctx); err != nil {
		return err
	}
	line, err := q.line(member.Point{Revision: 1})
	if err != nil {
		return err
	} else if line.Highest() == 0 {
		return fmt.Errorf("%s: %w", q.place.Name, catalog.ErrEmpty)
	}
	q.result.Changes = []member.KeyChange{}
	for _, shelf := range slices.Backward(line) {
		if err := q.searchShelf(ctx, shelf); err != nil {
			return err
		}
		if origin := shelf.Origin; origin.First > 0 && origin.Branch == 0 && !q.result.More && q.within(origin.First, shelf.Head.Began) {
			q.tell([]member.KeyChange{{Kind: member.ChangeEpoch, Revision: origin.First, Time: shelf.Head.Began, Epoch: shelf.Epoch, Left: origin.Left}})
		}
		if q.result.More {
			break
		}
	}
	slices.Reverse(q.result.Changes)
	return nil
}

func (q *inquiry) within(revision int64, at time.Time) bool {
	return !q.tooEarly(revision, at) && !q.tooLate(revision, at)
}

func (q *inquiry) tooEarly(revision int64, at time.Time) bool {
	return revision < q.Since.Revision || at.Before(q.Since.Time)
}

func (q *inquiry) tooLate(revision int64, at time.Time) bool {
	to := q.Task.Restore.To
	return to.Revision != 0 && revision > to.Revision || !to.Time.IsZero() && at.After(to.Time)
}

func (q *inquiry) searchShelf(ctx context.Context, shelf *catalog.Shelf) error {
	pieces := shelf.Pieces()
	// A piece begins after the one before it has ended.
	for n := len(pieces); n > 0 && (q.tooLate(pieces[n-1].First, time.Time{}) || n > 1 && q.tooLate(0, pieces[n-2].Point().Time)); n-- {
		pieces = pieces[:n-1]
	}
	pieces = slices.DeleteFunc(pieces, func(piece archive.Object) bool { return q.tooEarly(piece.Last, piece.Point().Time) })
	slices.Reverse(pieces)
	upTo := shelf.End()
	for i, read := range q.place.Pieces(ctx, shelf.History, pieces) {
		search := &search{inquiry: q, epoch: shelf.Epoch, upTo: upTo}
		if i > 0 && pieces[i].Last < upTo {
			q.warn("the log lacks revisions %d to %d", pieces[i].Last+1, upTo)
		}
		upTo = pieces[i].First - 1
		err := read(func(content io.Reader) error { return archive.ReadRecords(content, search.take) })
		if errors.Is(err, archive.ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
			q.warn("%v, so revisions %d to %d were not searched", err, pieces[i].First, pieces[i].Last)
			continue
		} else if err != nil {
			return err
		}
		search.endRevision()
		q.result.Point, q.result.Since = cmp.Or(q.result.Point, search.last), cmp.Or(search.first, q.result.Since)
		for _, changes := range slices.Backward(search.found) {
			if !q.tell(changes) {
				return nil
			}
		}
	}
	return nil
}

func (q *inquiry) warn(format string, args ...any) {
	if len(q.result.Notes) < maxFaults {
		q.note(format, args...)
	}
}

// tell adds a revision whole or not at all, so that whoever asks for the earlier ones misses nothing.
func (q *inquiry) tell(changes []member.KeyChange) bool {
	var keys member.Key
	var values int64
	for _, change := range changes {
		keys, values = keys+change.Key, values+int64(len(change.Value))
	}
	if !q.fits(len(q.result.Changes), keys, values) {
		return false
	}
	for _, change := range slices.Backward(changes) {
		if !q.wantsValue(len(change.Value)) {
			change.Value = nil
		}
		q.result.Changes = append(q.result.Changes, change)
	}
	q.lines += lineSize * (len(changes) - 1)
	return true
}

// search is the reading of one piece of log.
type search struct {
	*inquiry
	epoch, upTo int64
	signed      []archive.Signed
	first, last member.Point
	// found has the changes of each revision that has some.
	found [][]member.KeyChange

	// The rest is about the revision that is being read, which is last if it is wanted.
	wanted  bool
	changes []member.KeyChange
	// deleted counts its deletions in the span, and common is what they begin with.
	deleted int64
	common  member.Key
}

func (s *search) take(record archive.Record) error {
	switch record.Tag {
	case archive.TagLease:
		return nil
	case archive.TagAuthor:
		signed, err := record.Signed()
		s.signed = append(s.signed, signed)
		return err
	case archive.TagRevision:
		s.endRevision()
		revision, unixMilli := record.Numbers()
		at := archive.Object{Last: revision, UnixMilli: unixMilli}.Point()
		if s.wanted = revision <= s.upTo && s.within(revision, at.Time); s.wanted {
			s.first, s.last = cmp.Or(s.first, at), at
		}
		return nil
	default:
	}
	kv, err := record.Change()
	if err != nil || !s.wanted || !s.Span.Has(kv.Key) {
		return err
	}
	change := member.KeyChange{Kind: member.ChangePut, Key: member.Key(kv.Key), Content: member.Content{Size: len(kv.Value), Lease: kv.Lease}}
	if kv.Deleted() {
		if s.deleted++; s.deleted == 1 {
			s.common = change.Key
		}
		if change.Kind, s.common = member.ChangeDelete, keyspace.CommonPrefix(s.common, kv.Key); s.deleted >= largeDeletion {
			return nil
		}
	} else if s.Values {
		change.Value = append([]byte{}, kv.Value...)
	}
	s.changes = append(s.changes, change)
	return nil
}

func (s *search) endRevision() {
	if s.deleted >= largeDeletion {
		puts := slices.DeleteFunc(s.changes, func(change member.KeyChange) bool { return change.Kind == member.ChangeDelete })
		s.changes = slices.Insert(puts, 0, member.KeyChange{Kind: member.ChangeDelete, Key: s.common, Keys: s.deleted})
	}
	if len(s.changes) == 0 {
		return
	}
	for len(s.signed) > 0 && s.signed[0].Last < s.last.Revision {
		s.signed = s.signed[1:]
	}
	for i := range s.changes {
		change := &s.changes[i]
		if change.Revision, change.Time, change.Epoch = s.last.Revision, s.last.Time, s.epoch; len(s.signed) > 0 && s.signed[0].First <= s.last.Revision {
			change.Author = s.signed[0].Author
		}
	}
	s.found, s.changes, s.deleted = append(s.found, s.changes), nil, 0
}
