package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/store"
	"quorate.dev/quorate/internal/core/member"
)

// maxClaims bounds the attempts to follow one epoch.
const maxClaims = 100

// ErrOverwrites is the error for a store that lets an object be made twice.
var ErrOverwrites = errors.New("it cannot make an object only if that is absent, as S3's If-None-Match does")

func (r *Repo) create(ctx context.Context, key string, claim archive.Claim) error {
	return r.Create(ctx, key, func(to io.Writer) error { return archive.Seal(to, key, nil, encode(claim)) })
}

// CheckClaims tries it out, since some stores take the condition and ignore it.
func (r *Repo) CheckClaims(ctx context.Context, lineage string) error {
	key := archive.ProbeKey(lineage)
	for range 2 {
		switch err := r.create(ctx, key, archive.Claim{}); {
		case errors.Is(err, store.ErrRefused) && r.Has(ctx, key):
			return nil
		case err != nil:
			return fmt.Errorf("write to %s: %w", r.Name, err)
		}
	}
	return fmt.Errorf("%s: %w", r.Name, ErrOverwrites)
}

// Claims returns those that have been made on an epoch, in their order.
func (r *Repo) Claims(ctx context.Context, epoch archive.History) (claims catalog.Claims, _ error) {
	for len(claims) < maxClaims {
		claim, err := ReadNote[archive.Claim](ctx, r, archive.ClaimKey(epoch, len(claims)))
		if errors.Is(err, fs.ErrNotExist) {
			return claims, nil
		} else if err != nil {
			return nil, err
		}
		claims = append(claims, claim)
	}
	return nil, fmt.Errorf("%s has over %d claims on %s; restore its backups into a new cluster", r.Name, maxClaims, epoch)
}

// Claim adds one to those that were read, and fails if another has been added since.
func (r *Repo) Claim(ctx context.Context, epoch archive.History, read catalog.Claims, claim archive.Claim) error {
	key := archive.ClaimKey(epoch, len(read))
	failure := r.create(ctx, key, claim)
	// What is there has the last word: an answer may have been lost, and the write tried again.
	switch there, err := ReadNote[archive.Claim](ctx, r, key); {
	case err != nil:
		return fmt.Errorf("the claim could not be made in %s: %w", r.Name, cmp.Or(failure, err))
	case there.History != claim.History:
		return catalog.Lost(there)
	}
	return nil
}

// WriteFinal stores it encrypted, since it has the users' hashed passwords.
func (r *Repo) WriteFinal(ctx context.Context, handover member.Handover, final archive.Final) error {
	encoded, err := json.Marshal(final)
	if err == nil && len(encoded) > archive.MaxFinalSize {
		err = fmt.Errorf("the leases, users and roles take over %d MiB; revoke some leases", archive.MaxFinalSize>>20)
	}
	if err == nil {
		_, err = r.put(ctx, archive.FinalKey(handover), r.recipients, func(to io.Writer) error { _, err := to.Write(encoded); return err })
	}
	return err
}

// ReadFinal undoes WriteFinal.
func (r *Repo) ReadFinal(ctx context.Context, handover member.Handover) (final archive.Final, err error) {
	err = r.Read(ctx, archive.FinalKey(handover), func(content io.Reader) error {
		final, err = archive.ParseFinal(content)
		return err
	})
	return final, err
}
