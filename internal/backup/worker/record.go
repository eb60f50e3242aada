package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"google.golang.org/grpc"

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
	// softLimit has the collector work harder before the process grows. It refuses nothing.
	softLimit = 40 << 20
	// window is how far etcd may send ahead. gRPC would otherwise let it grow to 16 MiB for each stream.
	window = 1 << 20
)

// backUp runs until it is stopped or its secrets change. The agent then starts another,
// since the clouds' libraries read credentials once.
func backUp(ctx context.Context, work job.Job, tasks *json.Decoder, out *output, log *slog.Logger) {
	debug.SetMemoryLimit(softLimit)
	policy := *work.Task.Template.Backup
	fail := func(err error) {
		log.Error("backups cannot start", "error", err)
		out.publish(member.BackupReport{Problem: member.BackupProblem{Reason: member.BackupStoreFailing, Message: err.Error()}})
	}
	// Opened under ctx, a store might lose its credentials just before the last write.
	place, err := repo.Open(context.WithoutCancel(ctx), policy.Place, policy.Recipients)
	if err != nil {
		fail(err)
		return
	}
	defer place.Close()
	link, err := dial(work)
	if err != nil {
		fail(err)
		return
	}
	defer link.Close()
	changes, err := dial(work, etcdlink.Unhurried())
	if err != nil {
		fail(err)
		return
	}
	defer changes.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() { awaitNewSecrets(ctx, policy.SecretDir, place.Secrets); stop() }()

	recorder := recorder.New(recorder.Options{
		Etcd: link.Conn(), Changes: changes.Conn(), Repo: place, Token: work.Task.Token, Epoch: work.Task.Epoch, BesideOlder: work.Task.BesideOlder,
		WAL: work.WAL, Policy: policy, Log: log, Publish: out.publish,
		AuthRevision: func(ctx context.Context) (int64, error) {
			metrics, err := link.Metrics(ctx)
			return int64(metrics.Sum("etcd_debugging_auth_revision", nil)), err
		},
		Bequest:   func() member.Sealed { return pki.Bequest(pki.Dir(work.Config.CertDir)) },
		MayVerify: func(ctx context.Context) error { return mayVerify(ctx, link, pki.Dir(work.Config.CertDir)) },
		// A restore holds every key in memory, and may crash on a bad database. Neither must stop the log.
		Perform: func(ctx context.Context, task member.Task) member.TaskState {
			task.Restore.From, task.Template, task.Token, task.Epoch = cmp.Or(task.Restore.From, policy.Place), work.Task.Template, work.Task.Token, work.Task.Epoch
			scratch := filepath.Join(work.Scratch, "verify")
			defer os.RemoveAll(scratch)
			return job.Perform(ctx, job.Job{Task: task, Scratch: scratch}, os.Stderr)
		},
	})
	go serveTasks(tasks, out, func(task member.Task) member.TaskState {
		state := recorder.Do(ctx, task)
		if ctx.Err() != nil && state.Error != "" {
			state.Error = job.Interrupted
		}
		return state
	})
	recorder.Run(ctx, job.LastWrite)
}

func dial(work job.Job, options ...grpc.DialOption) (*etcdlink.Link, error) {
	options = append(options, grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(4*window))
	return etcdlink.Dial(pki.Dir(work.Config.CertDir), work.Task.Template.ClientTLS, options...)
}

func awaitNewSecrets(ctx context.Context, dir string, used store.Secrets) {
	for {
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
