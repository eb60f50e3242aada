package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/release"
	"quorate.dev/quorate/internal/etcd/dbfile"
)

// revisionBump puts a new epoch beyond any revision that a client saw in the last: that of writes which no
// backup has, or which a majority that is cut off goes on to take. It is a day at 11,000 writes a second.
const revisionBump = 1_000_000_000

// stage makes the one member with which a new epoch begins.
func (s *session) stage(ctx context.Context) error {
	obtain := s.rebuild
	if s.Task.Restore.Recover {
		obtain = s.recover
	}
	if err := obtain(ctx); err != nil {
		return err
	}
	return s.install()
}

func (s *session) install() error {
	version, err := release.ParseVersion(s.Task.Template.Version)
	if err != nil {
		return err
	}
	if minor := s.database.Minor(); minor > version.Minor {
		return fmt.Errorf("etcd 3.%d wrote %s, and etcd %s cannot read it; restore it into a cluster of 3.%[1]d or later", minor, s.result.Source, s.Task.Template.Version)
	}
	first := rebuild.FirstMember{
		Name: s.Config.Name, PeerURL: s.Config.Address.PeerURL(), Token: member.Random[member.Token](),
		Revision: max(s.Task.Floor, s.catalog.Highest(), s.database.Revision()) + revisionBump,
	}
	if err := s.database.Install(filepath.Join(s.Scratch, job.StagedDir), first); err != nil {
		return err
	}
	s.result.Epoch, s.result.FirstRevision = s.nextEpoch(), first.Revision
	if s.Task.Kind == member.TaskStage {
		s.result.Token = first.Token
	}
	return nil
}

// nextEpoch follows the cluster's own. A new cluster carries on the lineage that it is restored from only
// if it is to write to the same place; otherwise it is a copy, with a lineage of its own.
func (s *session) nextEpoch() member.Epoch {
	var next member.Epoch
	if task := s.Task; task.Token != "" {
		next = task.Epoch.After(task.Token)
		next.Lineage = archive.HistoryOf(task.Token, task.Epoch).Lineage
	} else if s.fromOwnStore() && len(s.catalog) > 0 {
		next.Lineage = s.catalog[0].Lineage
	}
	for _, shelf := range s.catalog {
		if shelf.Lineage == next.Lineage {
			next.Number = max(next.Number, shelf.Epoch+1)
		}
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
		if unusable = s.recoverBackup(ctx, onDisk); s.database != nil {
			return nil
		} else if unusable != nil {
			s.note("the backup is not used: %v", unusable)
		}
	}
	if onDisk == 0 {
		return fmt.Errorf("no disk that can be reached has the cluster's data, and there is no backup to use: %w", unusable)
	}
	err := s.take(rebuild.FromDisk(ctx, s.Database, s.databasePath()))
	s.result.Source = "the disk of " + string(s.Config.Name)
	return err
}

// recoverBackup rebuilds the last good point, if that is later than the given revision.
func (s *session) recoverBackup(ctx context.Context, after int64) error {
	if err := s.load(ctx); err != nil {
		return err
	}
	if s.result.Ranges = s.catalog.Ranges(); after > 0 && s.catalog.Highest() <= after {
		return nil
	}
	err := s.rebuildPoint(ctx, member.Point{})
	if refusal := (*rebuild.Refusal)(nil); errors.As(err, &refusal) && refusal.LastGood.Revision > after {
		s.note("%v", refusal.Cause)
		return s.rebuildPoint(ctx, member.Point{Revision: refusal.LastGood.Revision})
	}
	return err
}
