// Package follower keeps one member's copy of a primary current, and turns it into a voter's data when its standby
// is promoted. Until then it only reads the stores. Package catalog makes its decisions.
package follower

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
)

// Options say what is followed, and where the copy is.
type Options struct {
	Stores repo.Several
	// Path is the copy's. Scratch is on the same disk, and Database is that of the member's own etcd, if that was demoted whole.
	Path, Scratch, Database string
	Self                    member.Config
	Log                     *slog.Logger
	Publish                 func(member.StandbyReport)
	// Inherit makes a bequest, once decrypted, fit for the member's reports. It returns zero if the member has the same.
	Inherit func(mark member.Digest, bequeathed []byte) (member.Sealed, error)
}

// Follower is one member's. All but its requests are handled by Run.
type Follower struct {
	Options
	sources  []*source
	news     chan struct{}
	requests chan func(context.Context)

	duty member.Following
	// replica is nil until there is a copy.
	replica *rebuild.Replica
	builder builder
	proof   proof
	heir    heir
	target  target
	// installed is set once the copy has become a voter's data.
	installed bool
	report    member.StandbyReport
}

// New returns a follower that has not started.
func New(options Options, duty member.Following) *Follower {
	f := &Follower{Options: options, news: make(chan struct{}, 1), requests: make(chan func(context.Context))}
	for _, held := range options.Stores.Usable() {
		s := &source{Repo: held.Repo, wake: make(chan struct{}, 1)}
		s.seen.source, f.sources = s, append(f.sources, s)
	}
	f.take(duty)
	return f
}

// Run returns when ctx has ended.
func (f *Follower) Run(ctx context.Context) {
	f.reopen()
	for _, s := range f.sources {
		go s.watch(ctx, f.news)
	}
	for ctx.Err() == nil {
		if !f.installed {
			f.step(ctx)
			f.Publish(f.report)
		}
		select {
		case request := <-f.requests:
			request(ctx)
		case <-f.news:
		case <-time.After(pollPause):
		case <-ctx.Done():
		}
	}
	f.builder.abandon()
	f.closeReplica()
}

// inTurn returns once Run has done the work between two of its steps.
func (f *Follower) inTurn(ctx context.Context, work func(context.Context)) bool {
	done := make(chan struct{})
	select {
	case f.requests <- func(ctx context.Context) { defer close(done); work(ctx) }:
		<-done
		return true
	case <-ctx.Done():
		return false
	}
}

// Follow changes the delay or the aim. The stores and the token stay as they are.
func (f *Follower) Follow(ctx context.Context, duty member.Following) {
	f.inTurn(ctx, func(context.Context) { f.take(duty) })
}

func (f *Follower) take(duty member.Following) {
	f.duty = duty
	if duty.Aim != f.target.aim {
		f.aimAt(duty.Aim)
	}
}

// lineage is fixed by the first copy, so that no other cluster that comes to share a store is ever followed.
func (f *Follower) lineage() string {
	if f.duty.Demoted {
		return f.own().Lineage
	}
	return f.copy().Epoch.Lineage
}

func (f *Follower) own() archive.History { return archive.HistoryOf(f.duty.Token, f.duty.Epoch) }

func (f *Follower) copy() catalog.Copy {
	if f.replica == nil {
		return catalog.Copy{}
	}
	return f.replica.Notes.Copy
}

// offer is a store that can be read, and what it has to follow.
type offer struct {
	sight
	lead catalog.Lead
}

// survey returns every store as last seen, and those that have something to follow, the better first.
func (f *Follower) survey() (sights []sight, offers []offer, why error) {
	for _, s := range f.sources {
		s.steer(func() { s.lineage, s.thorough = f.lineage(), f.target.underWay() })
		seen := s.sight()
		if sights = append(sights, seen); seen.err != nil || seen.at.IsZero() {
			continue
		}
		if lead, err := seen.Lead(f.lineage()); err != nil {
			why = fmt.Errorf("%s: %w", s.Name, err)
		} else if !lead.Behind(f.copy()) {
			offers = append(offers, offer{seen, lead})
		}
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return a.lead.Compare(b.lead) })
	return sights, offers, why
}

func (f *Follower) step(ctx context.Context) {
	sights, offers, why := f.survey()
	f.adoptBuilt(offers)
	var err error
	if len(offers) > 0 {
		err = f.readSecrets(offers[0])
	}
	switch {
	case f.target.underWay():
		f.approach(ctx, sights, offers)
	case f.target.Content == "" && len(offers) > 0:
		err = cmp.Or(f.keepUp(ctx, offers), err)
	}
	f.describe(sights, offers, why, err)
}

// keepUp turns to the second store where the first has a piece that cannot be read.
func (f *Follower) keepUp(ctx context.Context, offers []offer) (failure error) {
	if f.resting(offers) {
		return nil
	}
	for _, from := range offers {
		var to member.Point
		if f.duty.Delay > 0 {
			if to.Time = time.Now().Add(-f.duty.Delay); to.Time.Before(from.lead.Earliest().Time) {
				to.Time = from.lead.Earliest().Time
			}
		}
		move, err := from.lead.Move(f.copy(), to, false)
		if err == nil {
			_, err = f.advance(ctx, from.sight, move, true)
		}
		if failure = cmp.Or(failure, err); err == nil {
			break
		}
	}
	return failure
}

func (f *Follower) resting(offers []offer) bool {
	return f.replica == nil && len(offers) > 0 && offers[0].lead.Rests(f.duty)
}
