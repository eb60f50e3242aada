package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/durable"
)

const (
	// maxFaults bounds how many unusable objects one answer names.
	maxFaults = 10
	// noteworthyGap may be an idle cluster, or else a mistyped date or a time with backups off.
	noteworthyGap = 10 * time.Second
)

// Perform does the job's task, unless that needs a running etcd.
func Perform(ctx context.Context, work job.Job) member.TaskState {
	s := &session{Job: work}
	defer s.close()
	var err error
	switch work.Task.Kind {
	case member.TaskList:
		err = s.list(ctx)
	case member.TaskCheckVacant:
		err = s.checkVacant(ctx)
	case member.TaskCheckFence, member.TaskLift:
		err = s.tendFence(ctx)
	case member.TaskRelease:
		err = s.release(ctx)
	case member.TaskVerify:
		err = s.verify(ctx)
	case member.TaskRehearse, member.TaskStage:
		err = s.stage(ctx)
	case member.TaskCheckDemotion:
		err = s.checkDemotion(ctx)
	case member.TaskHandOver:
		err = s.handOver(ctx)
	case member.TaskKeepUnsent:
		err = s.keepUnsent(ctx)
	case job.TaskExport:
		s.result, err = Export(ctx, work.Task, work.Export)
	default:
		err = s.inquire(ctx)
	}
	state := member.TaskState{ID: work.Task.ID, Done: true, TaskResult: s.result}
	if err != nil {
		state.Error = err.Error()
	}
	return state
}

// Export writes the task's point as a file that stock etcdutl restores.
func Export(ctx context.Context, task member.Task, path string) (member.TaskResult, error) {
	if _, err := os.Lstat(path); err == nil {
		return member.TaskResult{}, fmt.Errorf("%s exists; name a new file", path)
	}
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".quorate-export-")
	if err != nil {
		return member.TaskResult{}, err
	}
	defer os.RemoveAll(scratch)
	s := &session{Job: job.Job{Scratch: scratch, Task: task}}
	defer s.close()
	if err := s.rebuild(ctx); err != nil {
		return member.TaskResult{}, err
	}
	if s.result.Bytes, err = s.database.Export(); err != nil {
		return member.TaskResult{}, err
	}
	return s.result, durable.Rename(s.databasePath(), path)
}

// session is one task's store, database and result.
type session struct {
	job.Job
	// stores are all that the task may read, and place is the one that it does.
	stores repo.Several
	place  *repo.Repo
	// catalog is all that the place holds, and from the history that the database was rebuilt from.
	catalog catalog.Catalog
	from    archive.History
	// floor is the highest revision in the cluster's own store.
	floor    int64
	database *rebuild.Database
	result   member.TaskResult
}

func (s *session) close() {
	if s.database != nil {
		s.database.Close()
	}
	s.stores.Close()
}

func (s *session) note(format string, args ...any) {
	s.result.Notes = append(s.result.Notes, fmt.Sprintf(format, args...))
}

func (s *session) databasePath() string { return filepath.Join(s.Scratch, "db") }

// list gives the ranges of the line that a restore would use, and the tree of all.
func (s *session) list(ctx context.Context) error {
	if err := s.load(ctx); err != nil {
		return err
	} else if s.place.Absent() {
		host, _ := os.Hostname()
		return fmt.Errorf("%s cannot be read: %s has no such directory; mount it there, or correct the URL", s.place.Name, host)
	}
	line, err := s.line(member.Point{Revision: 1})
	if err != nil && s.catalog.Highest() > 0 {
		s.note("%v", err)
	}
	latest, _ := line.Locate(member.Point{})
	s.result.Ranges, s.result.Branches, s.result.Source = line.Ranges(), s.catalog.Tree(latest.Shelf), s.place.Name
	for _, shelf := range line {
		_, err := shelf.Chain(shelf.End())
		if err = errors.Join(err, shelf.HeadError); err != nil && shelf.End() > 0 {
			s.note("%v", err)
		}
		if shelf.Head.Gap != "" {
			s.note("%s", shelf.Head.Gap)
		}
	}
	return nil
}

func (s *session) tendFence(ctx context.Context) (err error) {
	if s.open(ctx); s.Task.Kind == member.TaskLift {
		// A store that is down might have the fence, and would stop the members again on its return.
		s.stores.Each(func(held *repo.Held) error { return held.Lift(ctx, s.Task.Token, s.Task.Epoch) })
		return s.stores.Err()
	}
	s.result.EndedBy, err = s.stores.EndedBy(ctx, s.Task.Token, s.Task.Epoch)
	return err
}

func (s *session) release(ctx context.Context) error {
	if err := s.load(ctx); err != nil {
		return err
	}
	self := archive.SelfOf(s.Task.Token, s.Task.Epoch)
	shelf := s.catalog.Find(s.place.Named)
	switch {
	case shelf == nil:
		return fmt.Errorf("%s has no such history; `quorate backup list` shows those that it has", s.place.Name)
	case shelf == s.catalog.Current(self.History):
		return fmt.Errorf("%s is the history that this cluster writes, and cannot be released", shelf)
	case shelf.Released:
		return nil
	}
	_, err := s.place.Write(ctx, shelf.History, archive.Object{Kind: archive.KindReleased}, func(io.Writer) error { return nil })
	return err
}

func (s *session) checkVacant(ctx context.Context) error {
	if err := cmp.Or(s.load(ctx), s.stores.Err()); err != nil {
		return fmt.Errorf("a cluster is not founded until its backup store is known to be empty: %w", err)
	}
	for _, held := range s.stores {
		if len(held.Catalog) > 0 {
			return fmt.Errorf("%s holds a cluster's backups, so no empty cluster is founded; set spec.restoreFrom.url to start from them, spec.standby to follow them, or use another backup.url", held.Name)
		}
	}
	return nil
}

// rebuild makes the database of the requested point.
func (s *session) rebuild(ctx context.Context) error {
	if err := os.MkdirAll(s.Scratch, 0o700); err != nil {
		return err
	}
	to := s.Task.Restore.To
	if s.isFile(ctx) {
		if to != (member.Point{}) {
			return fmt.Errorf("%s is one snapshot file, which holds one point; ask for no revision or time", s.place.Name)
		}
		return s.take(rebuild.FromFile(ctx, s.place, s.databasePath(), s.Task.Restore.Unchecked))
	}
	if err := s.load(ctx); err != nil {
		return err
	}
	return s.rebuildPoint(ctx, to)
}

// rebuildPoint turns to another store only where that has as much: less would be a loss that nobody chose.
func (s *session) rebuildPoint(ctx context.Context, to member.Point) error {
	ranked := s.ranked(to)
	refusal := s.rebuildFrom(ctx, ranked[0], to)
	for _, other := range ranked[1:] {
		if refusal != nil && other.offer.Revision >= max(1, ranked[0].offer.Revision) && s.rebuildFrom(ctx, other, to) == nil {
			s.note("%s could not be used: %v", ranked[0].Name, refusal)
			return nil
		}
	}
	s.use(ranked[0].Held)
	return refusal
}

func (s *session) rebuildFrom(ctx context.Context, from candidate, to member.Point) error {
	s.use(from.Held)
	line, err := s.line(to)
	if err != nil {
		return err
	}
	rebuilt, notes, err := rebuild.ToPoint(ctx, rebuild.Request{
		From: s.place, Catalog: line, To: to, Verify: s.Task.Kind == member.TaskVerify, Path: s.databasePath(),
	})
	s.result.Notes = append(s.result.Notes, notes...)
	if err == nil {
		s.noteGap(to, rebuilt.Point)
		if len(s.stores) > 1 {
			s.note("it was read from %s", s.place.Name)
		}
	}
	return s.take(rebuilt, err)
}

func (s *session) noteGap(asked, found member.Point) {
	if earlier := asked.Time.Sub(found.Time); !asked.Time.IsZero() && earlier > noteworthyGap {
		s.note("the last change that the backups had seen by that time is %s older", earlier.Round(time.Second))
	}
}

func (s *session) take(rebuilt rebuild.Rebuilt, err error) error {
	if err == nil {
		s.database = rebuilt.Database
		s.from, _, _ = archive.ParseKey(rebuilt.Source)
		s.result.Point, s.result.Source, s.result.Keys, s.result.Hashed = rebuilt.Point, rebuilt.Source, rebuilt.Keys(), rebuilt.Hashed
	}
	return err
}

// verify goes all the way to a data directory, as a restore does.
func (s *session) verify(ctx context.Context) error {
	if err := s.rebuild(ctx); err != nil {
		return err
	}
	first := rebuild.FirstMember{Name: "verify", PeerURL: "https://localhost:2380", Token: "verify", Revision: s.database.Revision() + 1}
	if err := s.database.Install(filepath.Join(s.Scratch, job.StagedDir), first); err != nil || !s.Task.All {
		return err
	}
	var faults []error
	for _, shelf := range s.catalog {
		for _, object := range slices.Concat(shelf.Snapshots, shelf.Log) {
			if err := s.place.Read(ctx, shelf.Key(object), nil); err != nil {
				if faults = append(faults, err); len(faults) == maxFaults {
					return errors.Join(faults...)
				}
			}
		}
	}
	if len(faults) == 0 {
		s.note("every object in the store has the right checksum")
	}
	return errors.Join(faults...)
}
