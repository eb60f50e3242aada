package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/release"
	"quorate.dev/quorate/internal/etcd/dbfile"
)

// lastWords is how long a writer may go on after its cluster has lost quorum.
const lastWords = 15 * time.Second

// stage makes the one member with which a new epoch begins.
func (s *session) stage(ctx context.Context) (err error) {
	obtain := s.rebuild
	if s.Task.Restore.Recover {
		obtain = s.recover
	}
	if err := obtain(ctx); err != nil {
		return err
	}
	var origin member.Origin
	if s.Task.Token == "" {
		origin, s.result.Epoch, err = s.found(ctx)
	} else {
		origin.Descent, s.result.Epoch = member.Successor, s.nextEpoch(ctx)
	}
	if err != nil {
		return err
	}
	s.result.Foreign = !slices.ContainsFunc(s.catalog.Line(archive.SelfOf(s.Task.Token, s.Task.Epoch), member.Point{}), func(shelf *catalog.Shelf) bool {
		return shelf.History == s.from && s.result.Point.Revision <= shelf.End()
	})
	origin.Parent, origin.Left = s.from.ID, s.result.Point.Revision
	return s.install(origin)
}

func (s *session) install(origin member.Origin) error {
	version, err := release.ParseVersion(s.Task.Template.Version)
	if err != nil {
		return err
	}
	if minor := s.database.Minor(); minor > version.Minor {
		return fmt.Errorf("etcd 3.%d wrote %s, and etcd %s cannot read it; restore it into a cluster of 3.%[1]d or later", minor, s.result.Source, s.Task.Template.Version)
	}
	origin.First = max(s.Task.Floor, s.floor, s.catalog.Highest(), s.database.Revision()) + rebuild.RevisionBump
	first := rebuild.FirstMember{
		Name: s.Config.Name, PeerURL: s.Config.Address.PeerURL(), Token: member.Random[member.Token]().From(origin),
		Revision: origin.First, SimpleTokens: s.Task.Template.SimpleTokens,
	}
	if info, err := os.Stat(s.databasePath()); err == nil {
		s.result.Bytes = info.Size()
	}
	if err := s.database.Install(filepath.Join(s.Scratch, job.StagedDir), first); err != nil {
		return err
	}
	if s.result.FirstRevision = first.Revision; s.Task.Kind == member.TaskStage {
		s.result.Token = first.Token
	}
	return nil
}

func (s *session) nextEpoch(ctx context.Context) member.Epoch {
	own := s.stores
	if !s.fromOwnStore() || len(own) < len(s.Task.Template.Backup.Stores()) {
		own = s.ownStores(ctx)
		defer own.Close()
	}
	next := catalog.Catalog{}.NextEpoch(s.Task.Token, s.Task.Epoch)
	for _, held := range own.Usable() { // A store that is down must not keep a cluster from coming back.
		s.floor, next.Number = max(s.floor, held.Highest()), max(next.Number, held.NextEpoch(s.Task.Token, s.Task.Epoch).Number)
	}
	return next
}

// recover takes the member's disk unless the backup is newer. At an equal revision the disk is better,
// since it has every lease and user.
func (s *session) recover(ctx context.Context) error {
	if err := os.MkdirAll(s.Scratch, 0o700); err != nil {
		return err
	}
	var onDisk int64
	if s.Database != "" {
		var err error
		if onDisk, _, err = dbfile.File(s.Database); err != nil {
			s.note("the disk of %s is of no use: %v", s.Config.Name, err)
		}
	}
	unusable := errors.New("backups are off")
	if s.Task.Restore.From.URL != "" {
		if unusable = s.load(ctx); unusable == nil {
			if err := s.checkSilence(); err != nil {
				return err
			}
			better := onDisk
			if s.Task.Spare != "" && onDisk > 1 { // At the same revision, a backup is the sounder.
				better--
			}
			unusable = s.recoverBackup(ctx, better)
		}
		if s.database != nil {
			return nil
		} else if unusable != nil {
			s.note("the backup is not used: %v", unusable)
		}
	}
	if onDisk == 0 {
		return fmt.Errorf("no disk that can be reached has the cluster's data, and there is no backup to use: %w", unusable)
	}
	err := s.take(rebuild.FromDisk(ctx, s.Database, s.databasePath()))
	s.result.Source, s.from = "the disk of "+string(s.Config.Name), archive.History{ID: cmp.Or(s.DatabaseOf, s.Task.Token).History()}
	if s.Task.Spare != "" {
		s.result.Source = fmt.Sprintf("%s on %s", s.Task.Spare, s.result.Source)
	}
	if shelf := s.catalog.Current(archive.HistoryOf(s.Task.Token, s.Task.Epoch)); shelf != nil && s.from.ID == s.Task.Token.History() {
		s.from = shelf.History
	}
	return err
}

// checkSilence refuses a recovery beside members that cannot be reached from here, and have a leader.
func (s *session) checkSilence() error {
	lineage := archive.HistoryOf(s.Task.Token, s.Task.Epoch).Lineage
	for _, held := range s.stores {
		if alive := held.Alive(lineage, time.Now().Add(lastWords-s.Leaderless)); alive != nil {
			return fmt.Errorf("a member wrote to %s at %s, long after %s lost its leader, so a majority may be alive and cut off. "+
				"Mend the network, or stop those members and try again in %s", alive, alive.HeadStored.UTC().Format(time.RFC3339), s.Config.Name, 2*alive.Head.Beat)
		}
	}
	return nil
}

// recoverBackup rebuilds the last good point, if that is later than the given revision.
func (s *session) recoverBackup(ctx context.Context, after int64) error {
	line, err := s.line(member.Point{})
	latest, _ := line.Locate(member.Point{})
	if s.result.Ranges = line.Ranges(); err != nil || after > 0 && (latest.Revision <= after || s.Task.Restore.Disk != "") {
		return err
	}
	err = s.rebuildPoint(ctx, member.Point{})
	if refusal := (*rebuild.Refusal)(nil); errors.As(err, &refusal) && refusal.LastGood.Revision > after {
		s.note("%v", refusal.Cause)
		return s.rebuildPoint(ctx, member.Point{Revision: refusal.LastGood.Revision})
	}
	return err
}
