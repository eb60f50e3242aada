package worker

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"google.golang.org/grpc"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/backup/recorder"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/backup/store"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/wire/pki"
)

const (
	secretsPoll = 5 * time.Second
	// reopenAfter is long, since the other store's snapshot ends with the worker.
	reopenAfter = time.Hour
	// softLimit has the collector work harder before the process grows. It refuses nothing.
	softLimit = 40 << 20
	// window is how far etcd may send ahead. gRPC would otherwise let it grow to 16 MiB for each stream.
	window = 1 << 20
)

// backUp runs until it is stopped or its secrets change. The agent then starts another,
// since the clouds' libraries read credentials once.
func backUp(ctx context.Context, work job.Job, tasks *json.Decoder, out *output, log *slog.Logger) {
	policies := work.Task.Template.Backup.Stores()
	debug.SetMemoryLimit(softLimit * int64(len(policies)))
	// Opened under ctx, a store might lose its credentials just before the last write.
	stores := repo.OpenAll(context.WithoutCancel(ctx), work.Task.Template.Backup.Places(), policies[0].Recipients)
	defer stores.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var all recorders
	var running sync.WaitGroup
	for i, policy := range policies {
		log := log
		if len(policies) > 1 {
			log = log.With("store", member.StoreNames[i])
		}
		publish := func(report member.BackupReport) { out.publish(i, report) }
		var one *recorder.Recorder
		var hangUp func()
		err := stores[i].Err
		if err == nil {
			one, hangUp, err = newRecorder(work, recorder.Options{Repo: stores[i].Repo, Policy: policy, Log: log, Publish: publish})
		}
		go func() { awaitNewSecrets(ctx, policy.SecretDir, stores[i].Repo); stop() }()
		if all = append(all, storeRecorder{one, member.StoreNames[i], err}); err != nil {
			log.Error("backups cannot start", "error", err)
			publish(member.BackupReport{Problem: member.BackupProblem{Reason: member.BackupStoreFailing, Message: err.Error()}})
			continue
		}
		running.Go(func() {
			defer hangUp()
			one.Run(ctx, job.LastWrite)
			stop()
		})
	}
	go serveTasks(tasks, out, func(task member.Task) member.TaskState {
		state := all.do(ctx, task)
		if ctx.Err() != nil && state.Error != "" {
			state.Error = job.Interrupted
		}
		return state
	})
	running.Wait()
}

// newRecorder completes the options. Each store has connections of its own, so that one which has stopped reading
// holds up no other.
func newRecorder(work job.Job, options recorder.Options) (_ *recorder.Recorder, hangUp func(), _ error) {
	link, err := dial(work)
	if err != nil {
		return nil, nil, err
	}
	changes, err := dial(work, etcdlink.Unhurried())
	if err != nil {
		link.Close()
		return nil, nil, err
	}
	options.Etcd, options.Changes, options.WAL = link.Conn(), changes.Conn(), work.WAL
	options.Token, options.Epoch, options.BesideOlder = work.Task.Token, work.Task.Epoch, work.Task.BesideOlder
	options.Gauges = func(ctx context.Context) (recorder.Gauges, error) {
		metrics, err := link.Metrics(ctx)
		return recorder.Gauges{
			AuthRevision: int64(metrics.Sum("etcd_debugging_auth_revision", nil)), Compacted: int64(metrics.Sum("etcd_debugging_mvcc_compact_revision", nil)),
			Minor: metrics.ClusterMinor(),
		}, err
	}
	options.Bequest = func() member.Sealed { return pki.Bequest(pki.Dir(work.Config.CertDir)) }
	options.MayVerify = func(ctx context.Context) error { return mayVerify(ctx, link, pki.Dir(work.Config.CertDir)) }
	// A restore holds every key in memory, and may crash on a bad database. Neither must stop the log.
	options.Perform = func(ctx context.Context, task member.Task) member.TaskState {
		oneCopy.Lock()
		defer oneCopy.Unlock()
		task.Restore.From = within(options.Policy.Place, task.Restore.From)
		task.Template, task.Token, task.Epoch = work.Task.Template, work.Task.Token, work.Task.Epoch
		task.Template.Backup = &options.Policy
		scratch := filepath.Join(work.Scratch, "verify")
		defer os.RemoveAll(scratch)
		return job.Perform(ctx, job.Job{Task: task, Scratch: scratch}, os.Stderr)
	}
	return recorder.New(options), func() { link.Close(); changes.Close() }, nil
}

// oneCopy keeps two stores from being verified at once: the disk has room for one more database.
var oneCopy sync.Mutex

// within returns the place, with the history that another names.
func within(place, named member.Place) member.Place {
	if _, history := archive.SplitURL(named.URL); history != (archive.History{}) {
		place.URL, _ = url.JoinPath(place.URL, history.String()) // It has been opened, and so is a URL.
	}
	return place
}

func dial(work job.Job, options ...grpc.DialOption) (*etcdlink.Link, error) {
	options = append(options, grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(4*window))
	return etcdlink.Dial(pki.Dir(work.Config.CertDir), work.Task.Template.ClientTLS, options...)
}

// awaitNewSecrets takes a nil store for one that could not be opened, and is worth another try now and then.
func awaitNewSecrets(ctx context.Context, dir string, opened *repo.Repo) {
	used, _ := store.ReadSecrets(dir)
	if opened != nil {
		used = opened.Secrets
	}
	for began := time.Now(); opened != nil || time.Since(began) < reopenAfter; {
		select {
		case <-time.After(secretsPoll):
		case <-ctx.Done():
			return
		}
		if now, err := store.ReadSecrets(dir); err == nil && !maps.Equal(now, used) {
			return
		}
	}
}
