package follower

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
)

// claimLimit bounds the few calls of a claim.
const claimLimit = 30 * time.Second

// Do claims or installs, once the copy is at the promotion's point.
func (f *Follower) Do(ctx context.Context, task member.Task) (state member.TaskState) {
	err := context.Canceled
	for done := false; !done && f.inTurn(ctx, func(ctx context.Context) { done, state.TaskResult, err = f.try(ctx, task) }); {
		if !done {
			time.Sleep(pollPause / 10)
		}
	}
	if err != nil {
		state.Error = err.Error()
	}
	return state
}

// try reports false while the copy is on its way. After a restart it may have gone past a point that nobody had named.
func (f *Follower) try(ctx context.Context, task member.Task) (done bool, _ member.TaskResult, _ error) {
	promotion, t := task.Promotion, &f.target
	switch there := t.aim.Request == promotion.Aim.Request && t.Content == promotion.Content; {
	case f.duty.Outdates(task), task.Kind == member.TaskClaim && (f.installed || t.aim.Request != promotion.Aim.Request):
		return true, member.TaskResult{}, errors.New("the request is no longer pending")
	case f.installed: // What was made of the copy has been lost since, so another is made.
		f.installed = false
		f.aimAt(promotion.Aim)
	case there && task.Kind == member.TaskClaim:
		result, err := f.claim(ctx, task)
		return true, result, err
	case there:
		result, err := f.install(task)
		return true, result, err
	case t.aim != promotion.Aim:
		f.aimAt(promotion.Aim)
	case !t.underWay():
		why := cmp.Or(t.Error, "the copy is not the same as the others")
		f.aimAt(t.aim) // The task may be asked for again.
		return true, member.TaskResult{}, errors.New(why)
	}
	return false, member.TaskResult{}, context.Canceled
}

// claim decides between this standby and any other, and then fences the primary. A switchover is decided in its one
// store. A failover must win in each that answers.
func (f *Follower) claim(ctx context.Context, task member.Task) (result member.TaskResult, err error) {
	ctx, cancel := context.WithTimeout(ctx, claimLimit)
	defer cancel()
	have := f.copy()
	known := catalog.Succession{Following: f.duty, Copy: have.Epoch, Secrets: f.heir.secrets}
	origin := member.Origin{Descent: member.Successor, Parent: have.Epoch.ID, Left: have.Point.Revision, First: have.Point.Revision}
	floor := max(task.Floor, have.Point.Revision)
	sights, offers, _ := f.survey()
	for _, seen := range sights {
		known.Stores, floor = append(known.Stores, seen.Catalog), max(floor, seen.Highest())
	}
	if f.target.final == nil {
		origin.First = floor + rebuild.RevisionBump
	}
	replaced := f.target.replaced
	if _, err := catalog.Replaced(f.target.aim, have, best(offers)); err != nil && f.target.final == nil { // The copy may have waited long.
		return result, err
	}
	arbiters, notes, err := f.arbiters(ctx, sights, replaced)
	if err != nil {
		return result, err
	}
	for _, arbiter := range arbiters {
		known.Claims = append(known.Claims, arbiter.claims...)
	}
	token := member.Random[member.Token]().From(origin)
	epoch, ended := known.Next()
	for _, arbiter := range arbiters {
		if err := arbiter.Claim(ctx, replaced, arbiter.claims, archive.Claim{Site: f.site(), Epoch: epoch.Number, History: token.History(), At: time.Now().UTC()}); err != nil {
			return result, err
		}
	}
	result = member.TaskResult{Point: have.Point, Source: "the standby's own copies", Keys: f.replica.Keys(), Epoch: epoch, FirstRevision: origin.First}
	result.Claimed, result.Notes = token, slices.Concat(notes, f.fence(ctx, sights, token, epoch, ended))
	if !f.heir.bequeathed && len(offers) > 0 {
		result.Notes = append(result.Notes, "the backups do not hold the clients' CA and passwords, so every client needs new ones")
	}
	return result, nil
}

// arbiter is a store that has a say, and the claims that it has.
type arbiter struct {
	*source
	claims catalog.Claims
}

// arbiters come in the same order for every standby, so that two do not each win in one.
func (f *Follower) arbiters(ctx context.Context, sights []sight, replaced archive.History) (all []arbiter, notes []string, _ error) {
	switchover := f.target.final != nil
	for _, seen := range sights {
		if switchover && seen.source != f.target.arbiter {
			continue
		}
		err := seen.err
		if err == nil || switchover {
			err = seen.CheckClaims(ctx, replaced.Lineage)
		}
		if !switchover && (seen.err != nil || errors.Is(err, repo.ErrOverwrites)) {
			notes = append(notes, fmt.Sprintf("another standby could also be promoted through a store that has had no say: %v", err))
			continue
		}
		if err != nil && !switchover {
			return nil, nil, fmt.Errorf("%w. A store that can be read must take the claim; to do without it, take it out of the spec", err)
		}
		var claims catalog.Claims
		if err == nil {
			claims, err = seen.Claims(ctx, replaced)
		}
		if err = cmp.Or(err, claims.Allow(f.site(), f.target.aim, time.Now())); err != nil {
			return nil, nil, err
		}
		all = append(all, arbiter{seen.source, claims})
	}
	slices.SortStableFunc(all, func(a, b arbiter) int { return cmp.Compare(a.Identity, b.Identity) })
	return all, notes, nil
}

// fence stops nothing if it fails, since the new epoch's backups write the same to each of their stores.
func (f *Follower) fence(ctx context.Context, sights []sight, token member.Token, epoch member.Epoch, ended []member.HistoryID) (notes []string) {
	if len(epoch.Former) == 0 {
		return []string{"the old primary cannot be fenced, since only encrypted backups hold the cluster's secret; wipe its disks before it starts again"}
	} else if f.target.final != nil { // It has stopped for good.
		return nil
	}
	for _, seen := range sights {
		brief, cancel := context.WithTimeout(ctx, repo.AnswerLimit)
		err := seen.err
		for _, id := range ended {
			if err == nil {
				err = seen.Fence(brief, token, epoch, id)
			}
		}
		if cancel(); err != nil {
			notes = append(notes, fmt.Sprintf("the old primary is not fenced in %s yet", seen.Name))
		}
	}
	return notes
}

func (f *Follower) install(task member.Task) (member.TaskResult, error) {
	first := rebuild.FirstMember{
		Name: f.Self.Name, PeerURL: f.Self.Address.PeerURL(), Token: task.Token, Revision: task.Token.Origin().First,
		Voters: task.Promotion.Voters, SimpleTokens: task.Template.SimpleTokens,
	}
	point, dir := f.copy().Point, filepath.Join(f.Scratch, job.InstalledDir)
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
		return member.TaskResult{}, err
	}
	if err := f.replica.Promote(filepath.Join(dir, job.StagedDir), first, f.target.final); err != nil {
		f.reopen()
		f.aimAt(f.target.aim)
		return member.TaskResult{}, err
	}
	f.installed, f.replica = true, nil
	return member.TaskResult{Point: point, Token: task.Token, Epoch: task.Epoch, FirstRevision: first.Revision}, nil
}
