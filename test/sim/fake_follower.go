package sim

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/core/member"
)

// fakeFollower is the worker that keeps a standby's copy. Package catalog decides for it, as for the real one.
type fakeFollower struct {
	duty     *member.Following
	report   *member.StandbyReport
	building bool
	renews   bool
	aim      member.Aim
	aimedAt  time.Duration
	reached  member.Reached
	replaced archive.History
}

func (h *fakeHome) tendCopy() {
	f := &h.workers.following
	duty := h.core.StandbyDuty().Following
	if !h.core.StandbyDuty().KeepCopy {
		h.disk.copied = catalog.Copy{}
	}
	if f.duty = duty; duty == nil {
		if f.report != nil {
			*f = fakeFollower{}
			h.announceWork()
		}
		return
	}
	if duty.Aim != f.aim {
		f.aim, f.aimedAt, f.reached = duty.Aim, h.now, member.Reached{Request: duty.Aim.Request}
	} else if f.report != nil && f.aim.Request == "" && !h.oneIn(3) {
		return
	}
	best := h.bestLead()
	switch {
	case f.aim.Request != "" && f.reached.Content == "" && f.reached.Error == "":
		h.approach(best)
	case f.reached.Content == "" && best != nil && (h.hasCopy() || !best.Rests(*duty)):
		_, _ = h.moveCopy(*best, member.Point{}) // It is tried again.
	}
	have := h.disk.copied
	r := &member.StandbyReport{HasCopy: h.hasCopy(), Building: f.building, Renewing: f.building && f.renews, Copy: have.Point, Epoch: have.Epoch.Epoch, Latest: have.Point, Reached: f.reached}
	if best != nil {
		r.Epoch, r.Latest, r.Resting, r.HasCredentials = best.Tip.Epoch, best.Latest(), !r.HasCopy && best.Rests(*duty), true
		if !duty.Demoted {
			r.Inheritance.Mark = "the primary's"
		}
	} else {
		r.Problem = member.BackupProblem{Reason: member.StandbyNoBackups, Message: "there is nothing to follow"}
	}
	f.report = r
	h.announceWork()
}

func (h *fakeHome) hasCopy() bool { return h.disk.copied != catalog.Copy{} }

func (h *fakeHome) bestLead() (best *catalog.Lead) {
	for _, s := range h.reachable() {
		if lead, err := s.Lead(""); err == nil && !lead.Behind(h.disk.copied) && (best == nil || lead.Compare(*best) < 0) {
			best, h.disk.secrets = &lead, s.secrets
		}
	}
	return best
}

// moveCopy reports whether the copy was there already.
func (h *fakeHome) moveCopy(lead catalog.Lead, to member.Point) (bool, error) {
	f := &h.workers.following
	move, err := lead.Move(h.disk.copied, to, to != member.Point{})
	switch {
	case err != nil || f.building || h.diskFull:
		return false, err
	case move.Anew:
		f.building, f.renews = true, move.Renews
		h.later(h.lag(2*time.Second, 40*time.Second), func() {
			if f.building && f.reached.Content == "" {
				h.disk.copied = move.Next
			}
			f.building = false
		})
		return false, nil
	case len(move.Log.Log) > 0:
		h.disk.copied.Point = member.Point{Revision: min(move.Revision, move.Log.End().Revision)}
	}
	return h.hasCopy(), nil
}

func (w *world) catalogs() (all []catalog.Catalog) {
	for _, s := range w.reachable() {
		all = append(all, s.Catalog)
	}
	return all
}

// arbiters are the stores that have a say in a promotion.
func (w *world) arbiters(aim member.Aim) []*sharedStore {
	return slices.DeleteFunc(w.reachable(), func(s *sharedStore) bool { return aim.Token != "" && !s.finals[aim.Token] })
}

func (h *fakeHome) approach(best *catalog.Lead) {
	f, there := &h.workers.following, h.hasCopy()
	var err error
	if handover, switches := f.aim.Token.Handover(); !switches {
		if f.replaced, err = catalog.Replaced(f.aim, h.disk.copied, best); err == nil && best != nil {
			there, err = h.moveCopy(*best, f.aim.To)
		}
	} else if f.replaced, err = archive.HistoryIn(handover), catalog.CheckToken(handover, "", h.disk.copied, h.catalogs()); err == nil {
		if there = false; len(h.arbiters(f.aim)) > 0 {
			lead, _ := h.arbiters(f.aim)[0].LeadTo(f.replaced)
			there, err = h.moveCopy(lead, member.Point{Revision: handover.Revision})
		} else if h.since(f.aimedAt) > 15*time.Second {
			err = errSilent
		}
	}
	if err != nil {
		f.reached.Error = err.Error()
	} else if there {
		f.reached.Point, f.reached.Content, f.reached.At = h.disk.copied.Point, contentOf(h.disk.copied), h.wall()
	}
}

func contentOf(copied catalog.Copy) member.Digest {
	return member.Digest(fmt.Sprint(copied.Epoch.ID, "@", copied.Point.Revision))
}

// claim reads every store, and then writes to one after another, so that a rival may come in between.
func (h *fakeHome) claim(task member.Task, done func(member.TaskResult, error)) {
	f, have, aim := h.workers.following, h.disk.copied, task.Promotion.Aim
	stores := h.arbiters(aim)
	if f.duty == nil || f.aim.Request != aim.Request || contentOf(have) != task.Promotion.Content || aim.Token != "" && len(stores) == 0 {
		done(member.TaskResult{}, errors.New("the copy is not at the point, or the store is down"))
		return
	}
	if _, err := catalog.Replaced(aim, have, h.bestLead()); err != nil && aim.Token == "" {
		done(member.TaskResult{}, err)
		return
	}
	site, known := f.duty.Token.History(), catalog.Succession{Following: *f.duty, Copy: have.Epoch, Secrets: h.disk.secrets, Stores: h.catalogs()}
	var read []int
	for _, s := range stores {
		if err := s.claims[f.replaced.ID].Allow(site, aim, h.wall()); err != nil {
			h.count("a claim is lost")
			done(member.TaskResult{}, err)
			return
		}
		read, known.Claims = append(read, len(s.claims[f.replaced.ID])), append(known.Claims, s.claims[f.replaced.ID]...)
	}
	origin := member.Origin{Descent: member.Successor, Parent: have.Epoch.ID, Left: have.Point.Revision, First: have.Point.Revision}
	if aim.Token == "" {
		origin.First++
	}
	token := member.Token("token-" + strconv.Itoa(h.newID())).From(origin)
	epoch, ended := known.Next()
	var write func(int)
	write = func(i int) {
		if i == len(stores) {
			h.claimed(token, lineage{parent: f.replaced.ID, byToken: aim.Token != "", base: have.Point.Revision, claimedIn: stores, claimedAt: h.now}, ended, epoch.Number)
			done(member.TaskResult{Point: have.Point, Epoch: epoch, SiteResult: member.SiteResult{Claimed: token}}, nil)
		} else if s := stores[i]; s.cut[h.site] > 0 || len(s.claims[f.replaced.ID]) != read[i] {
			h.count("a claim is lost")
			done(member.TaskResult{}, errors.New("the claim could not be made"))
		} else {
			s.claims[f.replaced.ID] = append(s.claims[f.replaced.ID], archive.Claim{Site: site, Epoch: epoch.Number, History: token.History(), At: h.wall()})
			h.later(h.lag(100*time.Millisecond, 5*time.Second), func() { write(i + 1) })
		}
	}
	h.later(h.lag(100*time.Millisecond, 5*time.Second), func() { write(0) })
}

func (h *fakeHome) claimed(token member.Token, of lineage, ended []member.HistoryID, number int64) {
	h.newGroup(token).lineage = of
	for _, s := range h.reachable() {
		if !of.byToken {
			s.fence(ended, number)
		}
	}
}

func (h *fakeHome) install(task member.Task) (member.TaskResult, error) {
	group, f := h.groupOf(task.Token), &h.workers.following
	if f.duty == nil || f.duty.Outdates(task) {
		return member.TaskResult{}, errors.New("the request is no longer pending")
	}
	if contentOf(h.disk.copied) != task.Promotion.Content || h.diskFull {
		h.goBack(task.Promotion.Aim.To, task.Token.Origin().Parent) // As after a restart.
		return member.TaskResult{}, errors.New("the copy is not the same as the others")
	}
	if h.disk.copied.Point.Revision != group.base {
		h.violate(VotersBeginAlike, "%s has revision %d, and the epoch begins at %d", h.name, h.disk.copied.Point.Revision, group.base)
	}
	self := slices.IndexFunc(group.founders, func(peer member.Peer) bool { return peer.PeerURL == h.peerURL })
	h.disk.stagedData = fakeData{life: h.newID(), hasWAL: true, of: group, member: group.founders[self].ID, applied: uint64(group.base)}
	h.disk.copied, f.reached.Content = catalog.Copy{}, "used up"
	return member.TaskResult{Token: task.Token, Epoch: task.Epoch}, nil
}

func (h *fakeHome) goBack(to member.Point, epoch member.HistoryID) {
	for _, s := range h.reachable() {
		for _, shelf := range s.Catalog {
			if shelf.ID == epoch && shelf.End() >= to.Revision {
				h.disk.copied = catalog.Copy{Epoch: shelf.History, Point: to}
				h.workers.following.reached.Content = contentOf(h.disk.copied)
			}
		}
	}
}
