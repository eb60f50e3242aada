package recorder

import (
	"context"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/keyspace"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
)

const (
	// maxCompared is how many of a revision's changes are compared with the requests. Fewer only leave more rivals.
	maxCompared = 256
	// walPatience is how long a piece of log waits for its names.
	walPatience = 500 * time.Millisecond
)

// authors reads who made each revision from the member's WAL. Whatever fails here costs names, and never a backup.
type authors struct {
	wal     string
	witness *keyspace.Witness
	tail    *dbfile.Tail
	// applied is raft's index as etcd last told it.
	applied uint64
}

// markAt relies on the index having been read before the status: what was applied by then is within its revision.
func markAt(applied uint64, status *pb.StatusResponse) keyspace.Mark {
	return keyspace.Mark{Revision: status.Header.Revision, Index: applied}
}

func (a *authors) begin(mark keyspace.Mark) {
	if a.tail != nil {
		a.tail.Close()
	}
	a.witness, a.tail = keyspace.NewWitness(mark), nil
}

func (a *authors) listen() (err error) {
	after := a.witness.Mark().Index
	if a.tail == nil {
		if a.tail, err = dbfile.TailFrom(a.wal, after+1); err != nil {
			a.tail = nil
			return err
		}
	}
	return a.tail.Read(func(entry dbfile.LogEntry) bool {
		switch {
		case entry.Replaced:
			a.witness.Missed(entry.Index)
		case entry.Index <= after:
			a.witness.Hear(keyspace.Request{Index: entry.Index})
		default:
			a.witness.Hear(entry.Decode())
		}
		return !a.witness.Lost()
	})
}

// catchUp reports whether the witness has heard all that was committed. etcd applies a committed entry while it is
// still writing it to its own WAL, and a failed request that is there already would pass for it.
func (a *authors) catchUp(ctx context.Context, status *pb.StatusResponse) (bool, error) {
	for deadline := time.Now().Add(walPatience); ; {
		if err := a.listen(); err != nil || a.witness.Lost() {
			return false, err
		} else if a.tail.Reached(status.RaftIndex, status.RaftTerm) {
			return true, nil
		} else if time.Now().After(deadline) || !pause(ctx, catchUpPoll) {
			return false, nil
		}
	}
}

// sign gives the changes their authors. They may be nil.
func (r *Recorder) sign(ctx context.Context, changes *archive.Changes) {
	a := &r.authors
	status, err := r.status(ctx)
	if err != nil || a.wal == "" { // An earlier agent does not say where it is.
		return
	}
	if changes == nil {
		err = a.listen()
	} else if heard, failure := a.catchUp(ctx, status); heard {
		changes.Authors = a.witness.Name(revisionsOf(changes))
	} else {
		err = failure
	}
	now := markAt(a.applied, status)
	if a.applied = status.RaftAppliedIndex; err != nil || a.witness.Lost() {
		r.Log.Info("the log does not name the users of some revisions", "after", a.witness.Mark().Revision, "upTo", now.Revision, "error", err)
		a.begin(now)
	} else if now.Revision == a.witness.Mark().Revision {
		a.witness.Advance(now)
	}
}

func revisionsOf(changes *archive.Changes) (revisions []keyspace.Revision) {
	_ = changes.Each(func(record archive.Record) error { // It decodes what it has just encoded.
		if record.Tag == archive.TagRevision {
			number, _ := record.Numbers()
			revisions = append(revisions, keyspace.Revision{Number: number})
			return nil
		}
		last := &revisions[len(revisions)-1]
		if len(last.Made) == maxCompared {
			return nil
		}
		kv, err := record.Change()
		last.Made = append(last.Made, keyspace.Op{Key: member.Key(kv.Key), Hash: dbfile.Hash(kv.Value), Delete: kv.Deleted()})
		return err
	})
	return revisions
}
