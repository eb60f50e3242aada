package sim

import (
	"slices"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// siteFaults lose no majority's data, so that every run can end with a primary.
var siteFaults = []string{
	"etcd crashes", "agent is killed", "etcd freezes", "agent freezes", "disk fills", "partition", "SIGTERM", "SIGTERM to all", "power cut",
	"calls are late and doubled", "coordinator keeps dying", "second coordinator",
}

func (p *pair) startStorm() {
	for _, w := range p.sites {
		rarity := 1 + w.rand.IntN(3)
		w.storm.faults = slices.DeleteFunc(append(
			slices.DeleteFunc(allFaults(), func(f fault) bool { return !slices.Contains(siteFaults, f.name) }),
			fault{"a store is out of reach", (*fakeHome).cutStore}, fault{"a store lags", (*fakeHome).lagStore},
			fault{"the site and its store lose power", (*fakeHome).loseSite}, fault{"disk is wiped", (*fakeHome).wipeAtASite},
		), func(fault) bool { return !w.oneIn(rarity) })
		w.repeat(pick(w, 20*time.Second, time.Minute, 3*time.Minute), w.strike)
		w.repeat(pick(w, 4*time.Minute, 20*time.Minute), w.changeSiteSpec)
	}
	east := p.sites[0]
	failsOver := east.oneIn(2)
	east.repeat(pick(east, 20*time.Second, time.Minute), func() { p.act(failsOver) })
}

func (h *fakeHome) cutStore() {
	s := pick(h.world, h.pair.stores[:]...)
	for site := range s.cut {
		if site == h.site || h.oneIn(2) {
			h.during(&s.cut[site])
		}
	}
}

func (h *fakeHome) lagStore() { h.during(&pick(h.world, h.pair.stores[:]...).lagging) }

func (h *fakeHome) loseSite() {
	s, homes := h.pair.stores[h.site], slices.Clone(h.homes)
	s.cut[0], s.cut[1] = s.cut[0]+1, s.cut[1]+1
	for _, o := range homes {
		o.die()
		o.unpowered++
	}
	h.spell(func() {
		s.cut[0], s.cut[1] = s.cut[0]-1, s.cut[1]-1
		for _, o := range homes {
			o.unpowered--
			o.kill()
		}
	})
}

func (h *fakeHome) wipeAtASite() {
	if !h.wiped && h.store.spec.Replicas >= 3 {
		h.wiped = true
		destroying((*fakeHome).wipe)(h)
	}
}

func (w *world) changeSiteSpec() {
	w.edit(func(spec *fakeSpec) {
		switch w.rand.IntN(4) {
		case 0:
			spec.Replicas = pick(w, 1, 3, 5)
		case 1:
			spec.Paused = !spec.Paused
		case 2:
			spec.Sites.Standby = spec.Sites.Standby != (w.store.Founding != nil && w.since(w.store.recordedAt) > longestDelay)
		default:
			spec.template.revision = w.newID()
		}
	})
}

func (w *world) ask(request plan.Switchover) {
	if request.Request == "" && request != (plan.Switchover{}) {
		request.Request = plan.SwitchoverMark + strconv.Itoa(w.newID())
		w.pair.asked[w.site] = append(w.pair.asked[w.site], request)
	}
	w.logf("a person asks for %+v", request)
	w.edit(func(spec *fakeSpec) {
		spec.Sites.Request, spec.askedToDemote = request, spec.askedToDemote || request.Demote
	})
}

func (w *world) demote() {
	w.ask(plan.Switchover{Demote: true, Store: pick[member.StoreName](w, "", "", "first", "second")})
}

func (w *world) promote(token member.DemotionToken) {
	w.ask(plan.Switchover{Aim: member.Aim{Token: token}})
}

// failOver names the epoch that the standby's status shows.
func (w *world) failOver() {
	if i := slices.IndexFunc(w.homes, func(h *fakeHome) bool { return h.workers.following.report != nil }); i >= 0 {
		w.ask(plan.Switchover{Aim: member.Aim{Request: plan.SwitchoverMark + strconv.Itoa(w.newID()), Epoch: w.homes[i].workers.following.report.Epoch}})
	}
}

// act is a person who mostly does what comes next, and often errs.
func (p *pair) act(failsOver bool) {
	w := pick(p.sites[0], p.sites[:]...)
	switch choice := w.rand.IntN(10); {
	case choice == 0 && len(p.tokens) > 0:
		w.count("a stale token")
		w.promote(pick(w, p.tokens...))
	case choice == 1 && len(p.asked[w.site]) > 0:
		w.count("an old manifest")
		w.ask(pick(w, p.asked[w.site]...))
	case choice <= 3 && failsOver:
		for _, either := range p.sites {
			either.failOver()
		}
	case !p.sites[0].store.Founding.IsStandby():
		w = p.sites[0]
		w.demote()
	case !p.sites[1].store.Founding.IsStandby():
		w = p.sites[1]
		w.demote()
	case len(p.tokens) > 0:
		if w.promote(p.tokens[len(p.tokens)-1]); w.oneIn(2) {
			p.sites[1-w.site].promote(p.tokens[len(p.tokens)-1])
		}
	}
	if w.oneIn(4) {
		w.count("a command is cut short")
		w.after(min(w.within(8*time.Second), stormLength-w.now), func() { w.ask(plan.Switchover{}) })
	}
}

// followRemedies does what the manual says, once no request is pending.
func (p *pair) followRemedies() {
	p.after(time.Minute, p.followRemedies)
	var primaries []*world
	for _, w := range p.sites {
		if _, pending := plan.PendingSwitchover(w.store.spec.Spec, w.store.Observed()); pending || w.store.Founding == nil {
			return
		} else if !w.store.Founding.IsStandby() && w.isFenced() {
			w.demote()
			return
		} else if !w.store.Founding.IsStandby() {
			primaries = append(primaries, w)
		}
	}
	w := pick(p.sites[0], p.sites[:]...)
	switch {
	case len(primaries) == 0 && len(p.tokens) > 0 && w.oneIn(2):
		w.promote(p.tokens[len(p.tokens)-1])
	case len(primaries) == 0:
		w.failOver()
	case len(primaries) == 1:
		if primaries[0].serves() {
			p.release(primaries[0].store.Founding)
		}
	case p.since(max(primaries[0].store.recordedAt, primaries[1].store.recordedAt, stormLength)) > 4*time.Minute && primaries[0].serves() && primaries[1].serves():
		if !p.forked() {
			w.violate(EndsWithOnePrimary, "both sites go on, though each promotion was claimed in a store that the one before had")
		}
		w.count("a person ends a fork")
		w.demote()
	}
}

// forked reports whether two promotions had no store in common, which only a person can settle.
func (p *pair) forked() bool {
	return slices.ContainsFunc(p.begun, func(group *fakeEtcd) bool { return !group.byToken && len(group.claimedIn) < len(p.stores) })
}

// release is `quorate backup release`, for each history that competes with a primary's.
func (p *pair) release(kept *plan.ClusterRecord) {
	for _, s := range p.stores {
		for _, fork := range s.Forks(archive.SelfOf(kept.Token, kept.Epoch)) {
			p.sites[0].count("a person releases a history")
			for _, either := range p.stores {
				if shelf := either.Find(fork.History); shelf != nil {
					shelf.Released = true
				}
			}
		}
	}
}
