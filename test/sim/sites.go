package sim

import (
	"math/rand/v2"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

var siteNames = [2]string{"east", "west"}

// pair is two sites that share two stores, a clock and the people who run them.
type pair struct {
	*clock
	sites  [2]*world
	stores [2]*sharedStore
	result *Result
	// tokens are all that a status has ever shown, and asked all the requests that a manifest has ever had.
	tokens []member.DemotionToken
	asked  [2][]plan.Switchover
	// begun are the epochs that promotions have recorded.
	begun []*fakeEtcd
	// acknowledged is the last write that a client has been told of, in each epoch.
	acknowledged map[member.HistoryID]int64
}

// lineage is how a promotion began an epoch.
type lineage struct {
	// stored is the epoch's own name in the stores, once it has served.
	stored    member.HistoryID
	parent    member.HistoryID
	byToken   bool
	base      int64
	founders  member.Peers
	claimedIn []*sharedStore
	claimedAt time.Duration
}

func runSites(seed uint64, options Options) Result {
	p := &pair{clock: &clock{rand: rand.New(rand.NewPCG(seed, 1))}, result: &Result{Counts: map[string]int{}}, acknowledged: map[member.HistoryID]int64{}}
	for i := range p.sites {
		p.stores[i] = &sharedStore{fences: map[member.HistoryID]int64{}, finals: map[member.DemotionToken]bool{}, claims: map[member.HistoryID]catalog.Claims{}}
	}
	for i := range p.sites {
		w := emptyWorld(seed, options, p.clock, seed>>(2*i))
		w.pair, w.site, w.result, w.lastID, p.sites[i] = p, i, p.result, i*1_000_000, w
		spec := &w.store.spec
		spec.Replicas, spec.Zones, spec.Pinned, spec.MajorityZone, spec.LeaderZone = pick(w, 1, 3, 3, 3), zones, false, "", ""
		spec.Version, spec.Backups.To.URL, spec.Sites.Standby, spec.template.twoStores = p.sites[0].store.spec.Version, "own", i == 1, true
		for _, zone := range zones {
			w.addNode(zone)
		}
		w.boot()
		defer w.coordinators[0].kill()
		defer w.coordinators[1].kill()
	}
	p.startStorm()
	p.runUntil(stormLength, func() bool { return false })
	p.mustEndWithOne()
	return *p.result
}

func (p *pair) runUntil(end time.Duration, done func() bool) {
	for p.result.Violation == nil && !done() && p.advance(end) {
		for _, w := range p.sites {
			w.react()
			w.acknowledge()
		}
	}
}

// acknowledge is clients that write all the time, through every gate that is open.
func (w *world) acknowledge() {
	for _, h := range w.homes {
		if grant := h.disk.state().Grant; h.gateOpen && !h.frozen && h.tracked && grant != nil {
			group := h.group()
			if group.stored == "" {
				group.stored = grant.Token.History()
			}
			w.pair.acknowledged[group.stored] = int64(h.disk.applied)
			for _, child := range w.pair.begun {
				if child.byToken && child.parent == group.stored {
					w.violate(SwitchoversLoseNothing, "%s acknowledges %d, after its successor has begun with %d", h.name, h.disk.applied, child.base)
				}
			}
		}
	}
}

// enterRole has the checks follow the record.
func (w *world) enterRole(record *plan.ClusterRecord) {
	p, group := w.pair, w.groupOf(record.Token)
	switch {
	case record.IsStandby():
		if w.etcd.token != "standby" {
			w.logf("STANDBY %s", record.Site.Token)
			w.etcd = w.newGroup("standby")
		}
		if token := record.Site.Token; token != "" && !slices.Contains(p.tokens, token) {
			p.tokens = append(p.tokens, token)
		}
	case group != w.etcd:
		w.logf("EPOCH %d, %s", record.Epoch.Number, record.Token)
		for _, voter := range record.Site.Promotion.Voters {
			group.founders = append(group.founders, member.Peer{ID: member.ID(0x100 + w.newID()), PeerURL: voter.PeerURL})
		}
		w.etcd, group.changedAt, group.members = group, w.now, group.founders
		w.checkPromotion(group)
		p.begun = append(p.begun, group)
	}
}

func (w *world) checkPromotion(group *fakeEtcd) {
	w.count(map[bool]string{true: "a switchover", false: "a failover"}[group.byToken])
	if last := w.pair.acknowledged[group.parent]; group.byToken && last > group.base {
		w.violate(SwitchoversLoseNothing, "the epoch begins with %d, and %d was acknowledged", group.base, last)
	}
	for _, rival := range w.pair.begun {
		shared := slices.ContainsFunc(rival.claimedIn, func(s *sharedStore) bool { return slices.Contains(group.claimedIn, s) })
		earlier, later := rival, group
		if earlier.claimedAt > later.claimedAt {
			earlier, later = later, earlier
		}
		// A claim takes some seconds, and is dated before them.
		if rival.parent == group.parent && shared && (later.byToken || later.claimedAt-earlier.claimedAt < catalog.ClaimLife-time.Minute) {
			w.violate(OnePrimary, "%s and %s both go on from %s", rival.token, group.token, group.parent)
		}
	}
}

func (w *world) serves() bool {
	return slices.ContainsFunc(w.homes, func(h *fakeHome) bool { return h.gateOpen && h.healthy() })
}

func (w *world) isFenced() bool {
	return slices.ContainsFunc(w.homes, func(h *fakeHome) bool { return h.group() == w.etcd && h.disk.state().SupersededBy != 0 })
}

// followsOther reports whether every member has a copy of the other site's present epoch.
func (w *world) followsOther() bool {
	primary := w.pair.sites[1-w.site].store.Founding
	return w.store.Founding.IsStandby() && primary != nil &&
		!slices.ContainsFunc(w.homes, func(h *fakeHome) bool { return h.disk.copied.Epoch.ID != primary.Token.History() || h.process != nil })
}

func (w *world) needsRecovery() bool {
	return w.decision.Verdict != plan.Settled && w.since(w.store.recordedAt) > 10*time.Minute && !w.store.Founding.IsStandby() && w.wiped && !w.recoverable()
}

func (p *pair) mustEndWithOne() {
	for _, w := range p.sites {
		w.storm.over, w.storm.slow = true, 0
		w.coordinators[1].kill()
		w.edit(func(spec *fakeSpec) { spec.Paused = false })
	}
	p.after(time.Minute, p.followRemedies)
	restless := p.now
	atRest := func() bool {
		east, west := p.sites[0], p.sites[1]
		one := east.serves() && west.followsOther() || west.serves() && east.followsOther()
		if east.decision.Verdict != plan.Settled || west.decision.Verdict != plan.Settled || !one {
			restless = p.now
		}
		return p.since(restless) >= 40*time.Second
	}
	lost := func() bool { return slices.ContainsFunc(p.sites[:], (*world).needsRecovery) }
	// The leader writes the backups for as long as it distrusts the members on which they have stalled.
	asSpecified := func(w *world) bool { return !w.serves() || w.differenceFromSpec() == "" }
	done := func() bool { return atRest() && asSpecified(p.sites[0]) && asSpecified(p.sites[1]) || lost() }
	switch p.runUntil(p.now+settleLimit, done); {
	case atRest():
		p.sites[0].count("ends with one primary")
		for _, w := range p.sites {
			if difference := w.differenceFromSpec(); w.serves() && difference != "" {
				w.violate(Settles, "the planner says that it has, but %s", difference)
			}
		}
	case lost():
		p.sites[0].count("ends without a quorum of disks")
	default:
		p.sites[0].violate(EndsWithOnePrimary, "east: %s; west: %s", p.sites[0].decision, p.sites[1].decision)
	}
}
