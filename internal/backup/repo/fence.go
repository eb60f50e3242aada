package repo

import (
	"context"
	"errors"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/store"
	"quorate.dev/quorate/internal/core/member"
)

// EndedBy returns the number of the epoch that has fenced the given one, or zero. Only a genuine record fences, so
// that neither a forged one nor a store that is down stops a cluster.
func (r *Repo) EndedBy(ctx context.Context, token member.Token, epoch member.Epoch) (int64, error) {
	own, secret := archive.HistoryOf(token, epoch), epoch.Secret(token)
	by, err := r.fenceAt(ctx, archive.FenceKey(own.Lineage, own.ID), secret)
	if by == 0 {
		return 0, err
	}
	if lifted, err := r.fenceAt(ctx, archive.LiftKey(own.Lineage, own.ID), secret); lifted >= by || err != nil {
		return 0, err
	}
	return by, nil
}

func (r *Repo) fenceAt(ctx context.Context, key string, secret []byte) (int64, error) {
	fence, err := ReadNote[archive.Fence](ctx, r, key)
	if _, unusable := errors.AsType[*Fault](err); unusable || err == nil && !fence.Genuine(key, secret) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return fence.By, nil
}

// Fence records that an epoch has ended another of its lineage.
func (r *Repo) Fence(ctx context.Context, token member.Token, epoch member.Epoch, ended member.HistoryID) error {
	return r.writeFence(ctx, archive.FenceKey(archive.HistoryOf(token, epoch).Lineage, ended), epoch.Number, epoch.Secret(token))
}

// Lift takes back the fence on an epoch, if it has one.
func (r *Repo) Lift(ctx context.Context, token member.Token, epoch member.Epoch) error {
	by, err := r.EndedBy(ctx, token, epoch)
	if by == 0 {
		return err
	}
	own := archive.HistoryOf(token, epoch)
	return r.writeFence(ctx, archive.LiftKey(own.Lineage, own.ID), by, epoch.Secret(token))
}

func (r *Repo) writeFence(ctx context.Context, key string, by int64, secret []byte) error {
	there, err := r.fenceAt(ctx, key, secret)
	if there >= by || err != nil {
		return err
	}
	// A locked store keeps the earlier record, which is no reason to stop the backups.
	if _, err = r.put(ctx, key, nil, encode(archive.NewFence(key, by, secret))); errors.Is(err, store.ErrRefused) && r.Has(ctx, key) {
		return nil
	}
	return err
}
