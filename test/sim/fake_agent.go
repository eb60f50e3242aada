package sim

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

const (
	settleTime = 2 * time.Second
	wedgeTime  = 5 * time.Second
)

// fakeDisk is all that a member stores.
type fakeDisk struct {
	id member.DiskID
	// life differs wherever the disk has forgotten that etcd ran on it, even if id does not.
	life      int
	grant     *member.Grant
	grantedAt time.Duration
	hasWAL    bool
	member    member.ID
	members   member.Peers
	applied   uint64
	term      uint64
	// format is as last applied, and storage is the minor version that the data has had since convertedAt.
	format      fakeFormat
	storage     int
	convertedAt time.Duration

	maintenance bool
	// damage is what the agent has found. corrupt and rolledBackIn, a term, are what it may yet find.
	damage       member.Fault
	corrupt      bool
	rolledBackIn uint64
}

// fakeAgent is what an agent forgets when it dies.
type fakeAgent struct {
	// life is zero while there is no agent.
	life     int
	process  *fakeProcess
	fault    member.Fault
	frozen   bool
	removed  bool
	starting bool

	turn                                member.Turn
	announcedAt                         time.Duration
	busy, draining, terminating, halted bool
	// clientless is set while etcd has sent its clients away, and votes until it is removed.
	clientless bool
}

// later runs something in this life of the agent, once it is not frozen.
func (h *fakeHome) later(delay time.Duration, run func()) {
	life := h.life
	var try func()
	try = func() {
		switch {
		case h.life != life || life == 0:
		case h.frozen:
			h.after(time.Second, try)
		default:
			run()
		}
	}
	h.after(delay, try)
}

func (h *fakeHome) emptyDisk() {
	life := h.newID()
	h.disk = fakeDisk{id: member.DiskID("disk-" + strconv.Itoa(life)), life: life}
	h.process, h.fault, h.removed, h.claimChanged = nil, "", false, false
}

// supervise starts etcd after a moment, if it should run by then.
func (h *fakeHome) supervise() {
	if h.starting || h.life == 0 {
		return
	}
	h.starting = true
	h.later(h.within(3*time.Second), func() {
		h.starting = false
		if h.disk.grant == nil {
			h.disk.grant = h.policy.GrantItself(h.store.founding, h.disk.id)
		}
		if h.process == nil && h.disk.grant != nil && h.disk.damage == "" && !h.removed && !h.halted && !h.parked {
			h.startEtcd()
		}
	})
}

func (h *fakeHome) startEtcd() {
	switch {
	case h.template.flaw == rejected:
		h.fault = member.Rejected
	case h.template.flaw == crashes || h.template.memory == tooLittle:
		h.fault = member.Crashed
	case h.diskFull:
		h.fault = member.DiskFull
	case h.disk.corrupt:
		h.disk.damage = member.Corrupt
	case h.tooOld():
		h.fault = member.NewerData
		h.count("etcd refuses newer data")
	case h.tooNew():
		h.violate(OneMinorAtATime, "%s starts %s on data of 3.%d", h.name, h.template.release, h.disk.storage)
	case !h.disk.hasWAL && (!h.mayJoin() || !h.bootstrap()):
		h.fault = member.Crashed
		h.supervise()
	default:
		p := &fakeProcess{loading: true, leaderSince: h.now, trust: h.files.trust(), plain: h.listensPlain()}
		h.process, h.fault, h.disk.hasWAL = p, "", true
		h.after(h.usually(2*time.Second, 40*time.Second), func() { p.loading, p.upSince = false, h.now })
		h.checkTrust()
		h.checkDialling()
	}
}

// mayJoin asks a healthy member whether the grant's ID is still that of a learner that never started.
func (h *fakeHome) mayJoin() bool {
	if h.disk.grant.Learner == 0 {
		return true
	}
	if !h.reachesHealthyMember() {
		return false
	}
	peer, listed := h.peer()
	if h.removed = !listed; listed && (peer.Name != "" || !peer.Learner) {
		h.disk.damage = member.RolledBack
	}
	return listed && h.disk.damage == "" && h.joinsThisVersion()
}

func (h *fakeHome) reachesHealthyMember() bool {
	return slices.ContainsFunc(h.homes, func(o *fakeHome) bool { return o != h && h.reaches(o) && o.healthy() })
}

func (h *fakeHome) answers(side int) bool {
	return h.life != 0 && !h.old && !h.frozen && h.apiSide == side
}

func (h *fakeHome) wedged() bool {
	return h.process != nil && h.process.frozen && h.since(h.process.leaderSince) >= wedgeTime
}

func (h *fakeHome) state() (member.State, member.Fault) {
	p := h.process
	switch {
	case h.parked:
		return member.Stopped, ""
	case h.disk.grant == nil:
		return member.Waiting, ""
	case h.removed:
		return member.Removed, ""
	case h.disk.damage != "" || h.fault != "":
		return member.Failed, cmp.Or(h.disk.damage, h.fault)
	case h.wedged():
		return member.Failed, member.Wedged
	case h.draining:
		return member.Draining, ""
	case p == nil || p.loading:
		return member.Starting, ""
	case !h.follows() && p.hadLeader:
		return member.Isolated, ""
	case !h.follows():
		return member.Bootstrapping, ""
	case !h.healthy():
		return member.CatchingUp, ""
	case h.disk.maintenance:
		return member.Maintenance, ""
	}
	return member.Serving, ""
}

// report is nil if the agent does not answer a caller on the given side of the network.
func (h *fakeHome) report(side int) *member.Report {
	if !h.answers(side) {
		return nil
	}
	d := &h.disk
	r := &member.Report{
		Name: h.name, Turn: h.turn,
		Process: member.Process{Run: h.instance},
		OnDisk:  member.OnDisk{Disk: d.id, HasData: d.hasWAL},
		Raft:    member.Raft{ID: d.member, Members: d.members, Term: d.term, Applied: d.applied, Commit: d.applied},
	}
	r.State, r.Fault = h.state()
	r.Clientless, r.Certificates.Issuance = h.clientless, h.files.stage()
	h.reportVersion(r)
	h.reportOld(r)
	r.Detail = string(r.Fault)
	if d.grant != nil {
		r.Token, r.GrantedFor = d.grant.Token, h.since(d.grantedAt)
	}
	if d.hasWAL {
		r.ClusterID = clusterID
	}
	if p := h.process; p != nil {
		r.Running, r.Leader, r.LeaderFor = true, p.leader, h.since(p.leaderSince)
		r.PlainPeer, r.Certificates.Unloaded = p.plain, p.trust != h.files.trust()
		if r.Healthy() {
			r.HealthyFor = h.since(p.syncedAt)
			r.Redialled = r.State == member.Serving && r.HealthyFor >= settleTime
		}
	}
	return r
}
