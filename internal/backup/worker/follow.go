package worker

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"

	"quorate.dev/quorate/internal/backup/follower"
	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

// follow keeps a standby's copy until it is stopped, or a store's secrets change.
func follow(ctx context.Context, work job.Job, input *json.Decoder, out *output, log *slog.Logger) error {
	if err := errors.Join(os.MkdirAll(work.Scratch, 0o700), os.MkdirAll(filepath.Dir(work.Copy), 0o700)); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	duty, certificates := *work.Task.Following, pki.Dir(work.Config.CertDir)
	stores := repo.OpenAll(ctx, duty.Stores, nil)
	defer stores.Close()
	for i, place := range duty.Stores {
		go func() { awaitNewSecrets(ctx, place.SecretDir, stores[i].Repo); stop() }()
	}
	var last member.StandbyReport
	f := follower.New(follower.Options{
		Stores: stores, Path: work.Copy, Scratch: work.Scratch, Database: work.Database, Self: work.Config, Log: log,
		Publish: func(report member.StandbyReport) {
			if !reflect.DeepEqual(report, last) {
				last = report
				out.send(job.Message{Standby: &report})
			}
		},
		Inherit: func(mark member.Digest, bequeathed []byte) (member.Sealed, error) {
			if pki.Bequest(certificates).Mark == mark {
				return member.Sealed{}, nil
			}
			sealed, err := pki.ForAuthority(certificates, bequeathed)
			return member.Sealed{Mark: mark, Data: sealed}, err
		},
	}, duty)
	go func() {
		for task := new(member.Task); input.Decode(task) == nil; task = new(member.Task) {
			if task.Kind == "" { // These must keep their order.
				f.Follow(ctx, *task.Following)
				continue
			}
			go func() {
				if state := f.Do(ctx, *task); ctx.Err() == nil {
					out.answer(*task, state)
				}
			}()
		}
	}()
	f.Run(ctx)
	return nil
}
