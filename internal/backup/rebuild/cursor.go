package rebuild

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
)

// cursor is a place in the log. It refuses records that do not follow from those before them, which shows a lost one.
type cursor struct {
	// revision is the last one that was applied, and unixMilli when it was seen.
	revision, until int64
	unixMilli       int64
	// skipping is set within a revision that has been applied before, or is not wanted.
	skipping bool
}

// follow applies the changes that end a chain's snapshot, and then its log.
func (c *cursor) follow(ctx context.Context, from *repo.Repo, chain catalog.Chain, changes []byte, apply func(archive.Record) error) error {
	if err := c.read(bytes.NewReader(changes), chain.Snapshot.Last, apply); err != nil {
		return from.Blame(chain.Key(chain.Snapshot), err)
	}
	c.unixMilli = chain.Snapshot.UnixMilli
	for i, piece := range from.Pieces(ctx, chain.History, chain.Log) {
		var cause error
		err := piece(func(content io.Reader) error {
			cause = c.read(content, chain.Log[i].Last, apply)
			return cause
		})
		if errors.Is(err, ErrHashDiffers) { // That is no fault of this piece.
			return cause
		} else if err != nil {
			return err
		}
	}
	return nil
}

// read applies an object's records, which must end where its name says.
func (c *cursor) read(content io.Reader, last int64, apply func(archive.Record) error) error {
	c.skipping = true
	err := archive.ReadRecords(content, func(record archive.Record) error {
		if record.Tag == archive.TagAuthor {
			return nil
		}
		return apply(record)
	})
	if want := min(last, c.until); err == nil && c.revision != want {
		return fmt.Errorf("%w: it ends at revision %d, and not at %d", archive.ErrDamaged, c.revision, want)
	}
	return err
}

func (c *cursor) begin(revision, unixMilli int64) error {
	if c.skipping = revision <= c.revision || revision > c.until; c.skipping {
		return nil
	}
	if revision != c.revision+1 {
		return fmt.Errorf("%w: it has revision %d where %d should be", archive.ErrDamaged, revision, c.revision+1)
	}
	c.revision, c.unixMilli = revision, unixMilli
	return nil
}

// follows takes the version that the key had, which is zero if it did not exist.
func (c *cursor) follows(kv dbfile.KeyValue, version int64) error {
	if kv.Deleted() && version > 0 || kv.Modified == c.revision && kv.Version == version+1 {
		return nil
	}
	return fmt.Errorf("%w: a change in revision %d does not follow from those before it", archive.ErrDamaged, c.revision)
}

func (c *cursor) point() member.Point {
	return archive.Object{Last: c.revision, UnixMilli: c.unixMilli}.Point()
}
