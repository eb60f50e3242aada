package worker

import (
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
	"quorate.dev/quorate/internal/backup/store"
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
	place *repo.Repo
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
	if s.place != nil {
		s.place.Close()
	}
}

func (s *session) note(format string, args ...any) {
	s.result.Notes = append(s.result.Notes, fmt.Sprintf(format, args...))
}

func (s *session) databasePath() string { return filepath.Join(s.Scratch, "db") }

func (s *session) open(ctx context.Context) (err error) {
	if s.place == nil {
		s.place, err = repo.Open(ctx, s.Task.Restore.From, nil)
	}
	return err
}

func (s *session) load(ctx context.Context) error {
	if err := s.open(ctx); err != nil {
		return err
	}
	found, err := s.place.Load(ctx)
	s.catalog = found.Catalog
	return err
}

// line returns the histories that a point may come from: those that lead to the one that a person has named, or
// else to the cluster's own epoch, or else to the only one that there is.
func (s *session) line(to member.Point) (line catalog.Catalog, err error) {
	var self archive.Self
	switch {
	case s.place.Named != archive.History{}:
		line, err = s.catalog.Named(s.place.Named, to)
	case s.Task.Token != "" && s.fromOwnStore():
		line = s.catalog.Line(archive.SelfOf(s.Task.Token, s.Task.Epoch), to)
	default:
		if self, err = s.catalog.Choose(); err == nil {
			line = s.catalog.Line(self, to)
		}
	}
	if err == nil && line.Highest() == 0 && s.catalog.Highest() > 0 {
		err = fmt.Errorf("it holds no backups of this cluster's history, but only %s. To use one of those, add it to the store's URL", s.catalog)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.place.Name, err)
	}
	return line, nil
}

func (s *session) fromOwnStore() bool {
	own := s.Task.Template.Backup
	from, _ := archive.SplitURL(s.Task.Restore.From.URL)
	return own != nil && store.SamePlace(own.URL, from)
}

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
	if err := s.open(ctx); err != nil {
		return err
	}
	if s.Task.Kind == member.TaskLift {
		return s.place.Lift(ctx, s.Task.Token, s.Task.Epoch)
	}
	s.result.EndedBy, err = s.place.EndedBy(ctx, s.Task.Token, s.Task.Epoch)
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
	if err := s.load(ctx); err != nil {
		return fmt.Errorf("a cluster is not founded until its backup store is known to be empty: %w", err)
	}
	if len(s.catalog) > 0 {
		return fmt.Errorf("%s holds a cluster's backups, so no empty cluster is founded; set spec.restoreFrom.url to start from them, or use another backup.url", s.place.Name)
	}
	return nil
}

// rebuild makes the database of the requested point.
func (s *session) rebuild(ctx context.Context) error {
	if err := errors.Join(s.open(ctx), os.MkdirAll(s.Scratch, 0o700)); err != nil {
		return err
	}
	to := s.Task.Restore.To
	if s.place.Has(ctx, "") {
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

func (s *session) rebuildPoint(ctx context.Context, to member.Point) error {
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
