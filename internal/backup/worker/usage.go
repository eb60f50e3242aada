package worker

import (
	"context"
	"fmt"
	"io"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"quorate.dev/quorate/internal/core/keyspace"
	"quorate.dev/quorate/internal/etcd/dbfile"
	"quorate.dev/quorate/internal/sys/child"
)

const (
	// talliedSize is about the memory that a tally takes for each key.
	talliedSize = 40
	// tallyLimit bounds how long etcd is kept from reusing pages, and from finishing a defragmentation.
	tallyLimit   = 2 * time.Minute
	idlePatience = 8 * time.Second
)

// usage first takes only what etcd leaves of the processors. A busy machine leaves too little, and needs the answer most.
func (q *inquiry) usage(ctx context.Context) (err error) {
	modest, cancel := context.WithTimeout(ctx, idlePatience)
	defer cancel()
	if child.WhenIdle(func() { err = q.tally(modest) }); err != nil && modest.Err() != nil {
		return q.tally(ctx)
	}
	return err
}

func (q *inquiry) tally(ctx context.Context) error {
	link, err := dial(q.Job)
	if err != nil {
		return err
	}
	defer link.Close()
	ctx, cancel := context.WithTimeout(ctx, tallyLimit)
	defer cancel()
	status, err := link.Maintenance.Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return fmt.Errorf("the etcd of %s does not answer: %w", q.Config.Name, err)
	}
	var tally *keyspace.Tally
	err = link.ReadPinned(ctx, q.Live, func(database io.ReaderAt) error {
		contents, err := dbfile.Open(database)
		if err != nil {
			return err
		}
		q.result.Point.Revision, tally = contents.Revision, keyspace.NewTally(q.Span.Key, q.Depth, contents.Compacted, status.DbSizeInUse)
		return contents.Backward(func(kv dbfile.KeyValue) error {
			if !q.Span.Has(kv.Key) {
				return ctx.Err()
			} else if int64(tally.Keys())*talliedSize > q.memory {
				return fmt.Errorf("over %d keys are too many to add up at once; name a --prefix", tally.Keys())
			}
			tally.Add(keyspace.Stored{
				Key: kv.Key, Hash: dbfile.Hash(kv.Key), Revision: kv.Modified, Bytes: int64(len(kv.Key) + len(kv.Value)), Deleted: kv.Deleted(), Leased: kv.Lease != 0,
			})
			return ctx.Err()
		})
	})
	if err != nil {
		return fmt.Errorf("read the database of %s: %w", q.Config.Name, err)
	}
	q.result.Usage, q.result.Source, q.result.Bytes = tally.Result(q.Limit), string(q.Config.Name), status.DbSize
	return nil
}

func (q *inquiry) writers(ctx context.Context) error {
	tail, err := dbfile.TailRecent(q.WAL)
	if err != nil {
		return err
	}
	defer tail.Close()
	var writers keyspace.Writers
	err = tail.Read(func(entry dbfile.LogEntry) bool {
		if request := entry.Decode(); len(request.Then)+len(request.Else) > 0 {
			writers.Add(request)
		}
		return ctx.Err() == nil
	})
	q.result.Writers, q.result.Source = writers.Result(), string(q.Config.Name)
	return err
}
