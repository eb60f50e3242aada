package sim

import (
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

// fakeProcess is one run of etcd.
type fakeProcess struct {
	loading, frozen, thawed, defragmenting bool
	// clientless is set once it has sent GOAWAY, and goes on voting.
	clientless bool
	// seesPeerInactive keeps it from adding a member until it restarts.
	seesPeerInactive bool
	// trust and plain are fixed when it starts.
	trust fakeTrust
	plain bool
	// upSince is when it last began to take part in raft.
	upSince time.Duration
	// leader is whom it follows, and has followed since leaderSince.
	leader      member.ID
	leaderSince time.Duration
	hadLeader   bool
	learner     bool
	// connectedAt is when it found a leader, and syncedAt when it has applied that leader's log.
	connectedAt, syncedAt time.Duration
	// downgraded is set from when its agent sees a downgrade until the data has followed its end.
	downgraded bool
}

// startEtcd is etcd's own start, which fails only after the process has begun.
func (h *fakeHome) startEtcd(launch lifecycle.Launch) {
	if !h.kubernetes && !h.old {
		h.template = templateOf(launch.Template)
	}
	if !h.old {
		h.checkStart(h.disk.state().Grant)
	}
	p := &fakeProcess{loading: true, leaderSince: h.now, trust: h.files.trust(), plain: launch.PlainPeer}
	h.process, h.launched, h.onExit = p, launch.Run, nil
	if fault := h.faultAtStart(launch.Grant); fault != "" {
		h.endEtcd(lifecycle.Exit{Fault: fault, Detail: string(fault)})
		return
	}
	h.disk.hasWAL = true
	h.after(h.lag(2*time.Second, 40*time.Second), func() { p.loading, p.upSince = false, h.now })
	h.checkTrust()
	h.checkDialling()
}

func (h *fakeHome) faultAtStart(grant *member.Grant) member.Fault {
	if grant != nil && grant.Staged {
		h.installStaged(grant.Token)
	}
	switch {
	case h.template.flaw == rejected:
		return member.Rejected
	case h.template.flaw == crashes || h.template.memory == tooLittle:
		return member.Crashed
	case h.diskFull:
		return member.DiskFull
	case h.disk.corrupt:
		return member.Corrupt
	case h.tooOld():
		h.count("etcd refuses newer data")
		return member.NewerData
	case h.tooNew():
		h.violate(OneMinorAtATime, "%s starts %s on data of 3.%d", h.name, h.template.release, h.disk.storage)
	case !h.disk.hasWAL:
		return h.bootstrap(grant)
	}
	return ""
}

// endEtcd ends the process, for whatever cause.
func (h *fakeHome) endEtcd(exit lifecycle.Exit) {
	if h.process == nil {
		return
	}
	if h.process, h.lastExit = nil, exit; h.disk.unlinked {
		h.dropData()
	}
	if h.old {
		h.superviseOld()
	} else if h.onExit != nil {
		h.onExit(exit)
	}
}

// check is the agent asking its etcd.
func (h *fakeHome) check() {
	c := lifecycle.Checked{At: h.wall(), Run: h.launched}
	if p := h.process; p != nil {
		c.Alive, c.Copying, c.Effort.Frozen = !p.loading && !p.frozen, p.defragmenting, p.frozen
		if c.Alive && p.hadLeader && !p.defragmenting && !p.clientless {
			if c.Status = h.status(); h.healthy() && h.storm.sluggish == 0 {
				c.Members = h.group().members
			}
			h.answerLate(&c)
		}
	}
	h.step(c)
}

func (h *fakeHome) checkAll() {
	h.check()
	h.checkOld()
}

func (h *fakeHome) status() *lifecycle.Status {
	d, p, group := &h.disk, h.process, h.group()
	status := &lifecycle.Status{
		ClusterID: group.id, ID: d.member, Leader: p.leader, Term: d.term, Commit: d.applied, Applied: d.applied, Revision: int64(d.applied),
		Learner: p.learner, Version: h.template.version, DBSize: group.inUse() + d.bloat, DBSizeInUse: group.inUse(),
	}
	if h.follows() && !h.synced() { // It is applying what it has received.
		d.applied++
		status.Applied, status.Commit = d.applied, max(h.commitIndex(), d.applied+1)
	}
	for _, raised := range group.alarms {
		status.Alarms = append(status.Alarms, raised.kind)
	}
	h.reportVersion(status)
	return status
}

// etcdNews is what etcd logs, at which its agent checks it at once.
type etcdNews struct {
	leader      member.ID
	up, healthy bool
}

func (h *fakeHome) passOnNews() {
	if h.core == nil || h.process == nil {
		return
	}
	if news := (etcdNews{h.process.leader, h.up(), h.tracked}); news != h.news {
		h.news = news
		h.later(h.within(50*time.Millisecond), h.check)
	}
}
