package recorder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/store"
	"quorate.dev/quorate/internal/core/member"
)

const (
	// tidyEvery is how often the store is listed again, which also finds what has gone missing from it.
	tidyEvery = time.Hour
	// A failing snapshot is tried less and less often, since each attempt may read the whole database.
	maxSnapshotPause = 2 * time.Minute
)

type request struct {
	task   member.Task
	answer chan member.TaskState
}

// Do takes a snapshot, verifies or releases, after whichever of those is under way. A flush waits for none.
func (r *Recorder) Do(ctx context.Context, task member.Task) member.TaskState {
	if task.Kind == member.TaskFlush {
		return r.flushNow(ctx)
	}
	asked := request{task, make(chan member.TaskState, 1)}
	for {
		select {
		case r.requests <- asked:
			return <-asked.answer
		case <-ctx.Done():
			return member.TaskState{Error: ctx.Err().Error()}
		case <-time.After(retryPause):
		}
		r.mu.Lock()
		problem := cmp.Or(r.problems[fencing], r.problems[listing])
		r.mu.Unlock()
		if problem.Reason != "" {
			return member.TaskState{Error: problem.Message}
		}
	}
}

// doChores does all the heavy work, one thing at a time.
func (r *Recorder) doChores(ctx context.Context) {
	var retryAt time.Time
	backoff, tidyAt := retryPause, time.Now().Add(min(tidyEvery, r.Policy.KeepFor))
	for ctx.Err() == nil {
		r.note(bequeathing, member.BackupStoreFailing, r.tendSecrets(ctx))
		chain, head := r.newest()
		settings := r.settings(ctx, head)
		now := time.Now()
		chain.sinceOwn = now.Sub(r.snapshotAt)
		switch why := snapshotDue(chain, head, settings, r.Policy, now); {
		case r.fenced.Load():
		case why != "" && now.After(retryAt):
			if _, err := r.snapshot(ctx, why, ""); err != nil {
				_ = r.tidy(ctx) // A full store needs the room. Of any other fault, the snapshot's error has told.
				retryAt, backoff = time.Now().Add(backoff), min(2*backoff, maxSnapshotPause)
			} else {
				backoff = retryPause
			}
		case why == "" && verificationDue(chain, head, r.Policy, now) && r.MayVerify(ctx) == nil:
			if r.changeHead(ctx, func(head *archive.Head) { head.Tried = now.UTC() }) == nil {
				r.verify(ctx, member.Task{Kind: member.TaskVerify})
			}
		// Looking for the snapshot finds a store that has been emptied, or is down while there is nothing to write.
		case why == "" && (now.After(tidyAt) || r.failing(listing) || r.failing(pruning) || !r.Repo.Has(ctx, chain.Key(chain.Snapshot))):
			r.note(pruning, member.BackupStoreFailing, r.tidy(ctx))
			tidyAt = time.Now().Add(min(tidyEvery, r.Policy.KeepFor))
		case why == "":
			r.note(snapshotting, "", nil) // One that was asked for has failed, and its caller was told.
		}
		select {
		case asked := <-r.requests:
			asked.answer <- r.serve(ctx, asked.task)
		case <-r.wake:
		case <-time.After(min(r.Policy.Interval, callLimit)):
		case <-ctx.Done():
		}
	}
}

func (r *Recorder) failing(what activity) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.problems[what].Reason != ""
}

func (r *Recorder) serve(ctx context.Context, task member.Task) member.TaskState {
	switch task.Kind {
	case member.TaskVerify:
		if err := r.MayVerify(ctx); err != nil {
			return member.TaskState{Error: err.Error()}
		}
		return r.verify(ctx, task)
	case member.TaskRelease:
		state := r.Perform(ctx, task)
		_, _ = r.list(ctx) // The next listing finds it, if this one fails.
		return state
	default:
	}
	object, err := r.snapshot(ctx, "it was asked for", task.Label)
	if err != nil {
		return member.TaskState{Error: err.Error()}
	}
	return member.TaskState{TaskResult: member.TaskResult{Point: object.Point(), Source: r.history.Key(object), Bytes: object.Size}}
}

// settings identifies what only a snapshot saves, and to whom it is encrypted.
func (r *Recorder) settings(ctx context.Context, last archive.Head) string {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	gauges, err := r.Gauges(ctx)
	if err != nil {
		return last.Settings
	}
	r.update(func() {
		head := &r.shelf.Head
		head.Compacted, head.Minor, r.minor = max(head.Compacted, gauges.Compacted), cmp.Or(head.Minor, gauges.Minor), gauges.Minor
	})
	return fmt.Sprintf("%d-%.4x", gauges.AuthRevision, sha256.Sum256(fmt.Append(nil, r.Policy.Recipients)))
}

func (r *Recorder) snapshot(ctx context.Context, why, label string) (archive.Object, error) {
	defer debug.FreeOSMemory()
	settings, began := r.settings(ctx, archive.Head{}), time.Now()
	if err := r.checkFence(ctx); err != nil {
		return archive.Object{}, err
	}
	chain, _ := r.newest()
	object, err := r.writeSnapshot(ctx)
	if err == nil {
		r.snapshotAt = began
		r.Log.Info("a snapshot was taken", "why", why, "revision", object.Last, "bytes", object.Size, "took", time.Since(began).String())
		var proof archive.Proof
		if r.received.Load() == object.Last && object.Last > max(1, r.self.Origin.First) { // No piece of log may ever end there.
			proof, _ = r.liveProof(ctx, object.Last)
		}
		r.update(func() {
			r.shelve(object)
			head := &r.shelf.Head
			if proof.Revision > head.Proof.Revision {
				head.Proof = proof
			}
			head.Snapshot, head.Settings, head.Label = r.history.Key(object), settings, cmp.Or(label, head.Label)
			head.Minor = chain.minor
		})
		err = r.writeHead(ctx)
	}
	if r.note(snapshotting, member.BackupSnapshotFailed, err); err != nil {
		return object, err
	}
	_, _ = r.recordHash(ctx) // The log reports a store that has just failed.
	r.note(pruning, member.BackupStoreFailing, r.tidy(ctx))
	return object, nil
}

// tidy deletes only what a fresh listing shows to be expired.
func (r *Recorder) tidy(ctx context.Context) error {
	found, err := r.list(ctx)
	if err == nil {
		err = r.fenceEnded(ctx, found.Catalog)
	}
	if err != nil {
		return err
	}
	for _, key := range append(found.Expired(r.self, r.Policy, time.Now()), found.Abandoned...) {
		err := r.Repo.Delete(ctx, key)
		if r.update(func() { r.locked = errors.Is(err, store.ErrRefused) }); errors.Is(err, store.ErrRefused) {
			return nil // A lock keeps it for now. What follows in the list must not go before it.
		} else if err != nil {
			return fmt.Errorf("delete an expired backup from %s: %w", r.Repo.Name, err)
		}
		if history, object, ok := archive.ParseKey(key); ok && history == r.history {
			r.mu.Lock()
			r.shelf.Remove(object)
			r.mu.Unlock()
		}
	}
	return nil
}

// verify records only the result for the latest point, since that is what status and alerts speak of.
func (r *Recorder) verify(ctx context.Context, task member.Task) member.TaskState {
	behind := r.catchUp(ctx)
	hashed, err := r.recordHash(ctx)
	if err = errors.Join(behind, err); err != nil {
		r.Log.Warn("verifying what the store already has", "error", err)
	}
	state := r.Perform(ctx, task)
	state.HashedLive = hashed != 0 && state.Hashed == hashed
	// Members that are meant to have no private key cannot verify, which says nothing of the backups.
	keyless := len(r.Policy.Recipients) > 0 && r.Repo.Secrets[store.KeyFile] == "" && r.Policy.VerifyEvery == 0
	if ctx.Err() != nil || task.Restore.To != (member.Point{}) || keyless {
		return state
	}
	r.Log.Info("the backups were verified", "revision", state.Point.Revision, "error", state.Error)
	_ = r.changeHead(ctx, func(head *archive.Head) { // The next flush writes it, or reports why not.
		head.Verified = member.Verification{Point: member.Point{Revision: state.Point.Revision, Time: time.Now().UTC()}, Error: state.Error}
	})
	return state
}
