package follower

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/core/member"
)

// aimPatience is how long a store may go on lacking a point, or failing to give it, before a promotion is refused.
const aimPatience = 15 * time.Second

// target is an Aim, and how far the copy has come towards it.
type target struct {
	aim member.Aim
	member.Reached
	since time.Time
	// stuckSince is when it last came any nearer.
	stuckSince time.Time
	// final and arbiter are set once the token's have been found.
	final   *archive.Final
	arbiter *source
	// replaced is the epoch that is claimed.
	replaced archive.History
}

func (t *target) underWay() bool { return t.aim.Request != "" && t.Content == "" && t.Error == "" }

func (f *Follower) aimAt(aim member.Aim) {
	f.target = target{aim: aim, Reached: member.Reached{Request: aim.Request}, since: time.Now(), stuckSince: time.Now()}
	f.builder.retryAt = time.Time{}
	for _, s := range f.sources {
		s.steer(func() { s.thorough = aim.Request != "" })
		signal(s.wake)
	}
}

// waiting is a reason that may pass.
type waiting struct{ error }

func waitFor(format string, args ...any) error { return waiting{fmt.Errorf(format, args...)} }

// approach brings the copy a step nearer to the aim, and holds it once it is there.
func (f *Follower) approach(ctx context.Context, sights []sight, offers []offer) {
	t, before := &f.target, f.copy()
	var there bool
	var err error
	if handover, switches := t.aim.Token.Handover(); switches {
		there, err = f.approachHandover(ctx, handover, sights)
	} else {
		there, err = f.approachFailover(ctx, sights, offers)
	}
	if f.builder.busy() && f.builder.failure == nil || f.copy() != before {
		t.stuckSince = time.Now()
	}
	switch _, passing := errors.AsType[waiting](err); {
	case err != nil && passing && time.Since(t.stuckSince) < aimPatience:
		t.Waits = err.Error()
	case err != nil:
		t.Error = err.Error()
	case there:
		f.builder.abandon()
		t.Reached = member.Reached{Request: t.aim.Request, Point: f.copy().Point, Content: f.replica.Content(t.aim.Token), At: time.Now()}
	}
}

func (f *Follower) fresh(seen sight) bool { return seen.at.After(f.target.since) }

func (f *Follower) approachHandover(ctx context.Context, handover member.Handover, sights []sight) (bool, error) {
	t, epoch := &f.target, archive.HistoryIn(handover)
	if err := catalog.CheckToken(handover, f.lineage(), f.copy(), catalogs(sights)); err != nil {
		return false, err
	}
	if t.replaced = epoch; t.final == nil {
		if err := f.findFinal(handover, sights); err != nil {
			return false, err
		}
	}
	from := t.arbiter.sight()
	lead, found := from.LeadTo(epoch)
	if from.err == nil && !f.fresh(from) {
		return false, waitFor("reading %s", from.Name)
	} else if from.err != nil || !found {
		return false, waitFor("%s cannot be read: %w", from.Name, cmp.Or(from.err, catalog.ErrEmpty))
	}
	if f.proof.differs != nil && !f.builder.owed {
		return false, fmt.Errorf("the backups are not what the primary had: %w; call the demotion off, and take a snapshot there", f.proof.differs)
	}
	if f.replica == nil && f.Database != "" && epoch == f.own() && f.builder.failure == nil { // The demotion is being called off.
		f.build(ctx, catalog.Copy{Epoch: epoch, Taken: time.Now()}, func(context.Context) (*rebuild.Replica, error) { return rebuild.ReplicaOf(f.Database, f.draft()) })
		return false, nil
	}
	return f.moveTo(ctx, offer{from, lead}, member.Point{Revision: handover.Revision}, false)
}

// findFinal also finds the store that decides, which is the one that has it.
func (f *Follower) findFinal(handover member.Handover, sights []sight) error {
	unknown, unasked := f.Stores.Err(), false
	for _, seen := range sights {
		if seen.err != nil || !f.fresh(seen) {
			unknown, unasked = cmp.Or(unknown, seen.err), unasked || seen.err == nil
			continue
		}
		final, err := seen.ReadFinal(seen.reads, handover)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var claims catalog.Claims
		if err == nil {
			claims, err = seen.Claims(seen.reads, archive.HistoryIn(handover))
		}
		if err != nil {
			return waiting{err}
		}
		f.target.final, f.target.arbiter = &final, seen.source
		return claims.Allow(f.site(), f.target.aim, time.Now())
	}
	const otherwise = "If that store is gone for good, fail over: `quorate promote --dry-run`"
	switch {
	case unknown != nil:
		return waitFor("the store that the demotion named must be reached, and no other has its token: %w. %s", unknown, otherwise)
	case unasked:
		return waitFor("reading the stores")
	}
	return fmt.Errorf("no store that this standby follows knows the token: %s. Check the token, and that the store which `quorate demote` named is one of those. %s", f.storeNames(), otherwise)
}

func (f *Follower) storeNames() string {
	var names []string
	for _, s := range f.sources {
		names = append(names, s.Name)
	}
	return strings.Join(names, ", ")
}

func (f *Follower) site() member.HistoryID { return f.duty.Token.History() }

func (f *Follower) approachFailover(ctx context.Context, sights []sight, offers []offer) (bool, error) {
	t, have := &f.target, f.copy()
	if i := slices.IndexFunc(sights, func(seen sight) bool { return !f.fresh(seen) && seen.err == nil }); i >= 0 {
		t.stuckSince = time.Now() // Each look has a limit of its own.
		return false, waitFor("reading %s", sights[i].Name)
	}
	var err error
	if t.replaced, err = catalog.Replaced(t.aim, have, best(offers)); err != nil {
		return false, err
	}
	asItIs := f.replica != nil && !f.builder.owed && f.proof.differs == nil
	switch {
	case f.replica != nil && t.aim.To.Revision == have.Point.Revision && (asItIs || len(offers) == 0), len(offers) == 0 && t.aim.To == member.Point{}:
		return true, nil
	case len(offers) == 0:
		return false, fmt.Errorf("no store can be read, so the only point to be had is revision %d", have.Point.Revision)
	}
	there, err := f.moveTo(ctx, offers[0], t.aim.To, true)
	if err != nil && asItIs && f.replica != nil {
		err = fmt.Errorf("%w. To go on from the copy as it is, add --revision %d", err, f.copy().Point.Revision)
	}
	return there, err
}

// moveTo goes back only to a point that has been named.
func (f *Follower) moveTo(ctx context.Context, from offer, to member.Point, renew bool) (there bool, err error) {
	move, err := from.lead.Move(f.copy(), to, to != member.Point{})
	if err == nil {
		there, err = f.advance(ctx, from.sight, move, renew)
	}
	if err != nil {
		from.steer(func() { from.doubted = true })
		return false, waiting{err}
	}
	return there && f.replica != nil, nil
}

func catalogs(sights []sight) (all []catalog.Catalog) {
	for _, seen := range sights {
		all = append(all, seen.Catalog)
	}
	return all
}

func best(offers []offer) *catalog.Lead {
	if len(offers) == 0 {
		return nil
	}
	return &offers[0].lead
}
