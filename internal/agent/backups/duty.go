// Package backups is the agent's side of backups: it runs the workers, and keeps what they have staged.
package backups

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"time"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
)

const (
	scratchDir = "scratch"
	// A worker that keeps ending is started less and less often.
	firstRestart = 200 * time.Millisecond
	lastRestart  = 30 * time.Second
)

// Duty runs one member's workers. It is safe for concurrent use.
type Duty struct {
	config member.Config
	// database is that of the member's etcd.
	database string
	log      io.Writer
	// publish is called with mu held, whenever what a report says of the workers changes.
	publish func(member.BackupNotes)
	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu        sync.Mutex
	recording *recording
	// recorded is closed once the latest recording has made its last write.
	recorded <-chan struct{}
	// report and second are the recording's, of each store.
	report, second *member.BackupReport
	// following keeps a standby's copy, of which standby is the account.
	following *recording
	standby   *member.StandbyReport
	// followed is closed once the one before it has let go of the copy.
	followed <-chan struct{}
	tasks    map[string]*task
	// staging is the task that reports show.
	staging *task
}

// recording is a worker that runs until it is stopped: the one that writes backups, or keeps a standby's copy.
type recording struct {
	work  job.Job
	stop  context.CancelCauseFunc
	tasks chan member.Task
	ended chan struct{}
}

// New clears away what earlier workers left. Their log goes to log.
func New(config member.Config, database string, log io.Writer, publish func(member.BackupNotes)) *Duty {
	d := &Duty{config: config, database: database, log: log, publish: publish, tasks: map[string]*task{}}
	d.ctx, d.stop = context.WithCancel(context.Background())
	_ = os.RemoveAll(d.path(scratchDir))
	d.recallStaged()
	return d
}

// Close returns once every worker has ended.
func (d *Duty) Close() {
	d.mu.Lock()
	d.stop()
	d.mu.Unlock()
	d.workers.Wait()
}

// Rebuilding reports whether a worker is writing a database to the member's disk.
func (d *Duty) Rebuilding() bool {
	found, _ := fs.Glob(os.DirFS(d.path(scratchDir)), "*/*")
	return len(found) > 0
}

func (d *Duty) path(names ...string) string {
	return filepath.Join(append([]string{d.config.DataDir}, names...)...)
}

// withScratch gives a worker a directory on the data disk, for as long as it runs.
func (d *Duty) withScratch(work job.Job, run func(job.Job)) {
	work.Config, work.Scratch = d.config, d.path(scratchDir, member.Random[string]())
	work.Live, work.WAL = d.database, dbfile.WALOf(d.database)
	defer os.RemoveAll(work.Scratch)
	run(work)
}

func (d *Duty) announce() {
	var staging *member.TaskState
	if d.staging != nil {
		staging = new(d.staging.state)
	}
	report := d.report
	for _, t := range d.tasks {
		if report != nil && t.label != "" && !t.state.Done {
			report = new(*report)
			report.Taking = t.label
		}
	}
	d.publish(member.BackupNotes{Backup: report, SecondBackup: d.second, Standby: d.standby, Staging: staging})
}

// Record starts backing up the cluster that the task describes or, given nil, stops.
func (d *Duty) Record(cluster *member.Task) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if current := d.recording; current != nil {
		if cluster != nil && reflect.DeepEqual(current.work.Task, *cluster) {
			return
		}
		current.stop(nil)
		d.recording, d.report, d.second = nil, nil, nil
		d.announce()
	}
	if cluster == nil || d.ctx.Err() != nil {
		return
	}
	r := d.start(job.Job{Record: true, Task: *cluster}, nil)
	d.recording, d.recorded, d.report = r, r.ended, &member.BackupReport{}
	if len(cluster.Template.Backup.Stores()) > 1 {
		d.second = &member.BackupReport{}
	}
	d.announce()
}

// start begins once an earlier worker has ended, if one is given.
func (d *Duty) start(work job.Job, after <-chan struct{}) *recording {
	ctx, stop := context.WithCancelCause(d.ctx)
	r := &recording{work: work, stop: stop, tasks: make(chan member.Task, maxTasks), ended: make(chan struct{})}
	d.workers.Go(func() {
		if after != nil {
			<-after
		}
		d.keepRecording(ctx, r)
	})
	return r
}

// Abort is Finish with no last write.
func (d *Duty) Abort() {
	d.mu.Lock()
	if d.recording != nil {
		d.recording.stop(job.ErrAborted)
	}
	d.mu.Unlock()
	d.Finish()
}

// Finish stops backing up, and returns once the log has what etcd has now, or LastWrite has passed.
func (d *Duty) Finish() {
	d.mu.Lock()
	recorded := d.recorded
	d.mu.Unlock()
	if d.Record(nil); recorded != nil {
		<-recorded
	}
}

func (d *Duty) keepRecording(ctx context.Context, r *recording) {
	defer close(r.ended)
	for pause := firstRestart; ctx.Err() == nil; pause = min(2*pause, lastRestart) {
		var err error
		began := time.Now()
		d.mu.Lock()
		work := r.work
		d.mu.Unlock()
		d.withScratch(work, func(work job.Job) {
			err = job.Run(ctx, work, r.tasks, d.log, func(message job.Message) { d.receive(r, work.Scratch, message) })
		})
		if time.Since(began) > lastRestart {
			pause = firstRestart
		}
		d.workerEnded(r, err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	d.workerEnded(r, nil)
}

func (d *Duty) receive(from *recording, scratch string, message job.Message) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if message.State != nil && d.tasks[message.State.ID] != nil {
		if state := message.State; state.Token != "" && state.Error == "" {
			if err := d.keepStaged(filepath.Join(scratch, job.InstalledDir), *state); err != nil {
				state.Error = err.Error()
			}
		}
		d.finish(d.tasks[message.State.ID], *message.State)
	}
	if message.Standby != nil && d.following == from {
		d.standby = message.Standby
		d.announce()
	}
	if cmp.Or(message.Report, message.Second) != nil && d.recording == from {
		d.report, d.second = cmp.Or(message.Report, d.report), cmp.Or(message.Second, d.second)
		d.announce()
	}
}

func (d *Duty) workerEnded(r *recording, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range d.tasks {
		if t.recording == r && !t.state.Done && t == d.staging { // That is no verdict on the request, which is planned again.
			d.forget(t)
		}
		if t.recording == r {
			d.finish(t, member.TaskState{Error: job.Interrupted})
		}
	}
	problem := member.BackupProblem{Reason: member.BackupWorkerFailed, Message: fmt.Sprintf("the backup worker ended, and is started again: %v", err)}
	switch {
	case d.recording == r && err != nil:
		d.report, d.second = d.report.With(problem), d.second.With(problem)
	case d.following == r && err != nil:
		d.standby = &member.StandbyReport{Problem: problem}
	case d.following == r:
		d.standby = &member.StandbyReport{}
	}
	d.announce()
}
