package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

const (
	// steadyAfter is how long a member must be healthy before its past crashes are forgotten.
	steadyAfter = 10 * time.Second
	// exitLag is how long after its last answer an etcd's exit may take to be seen.
	exitLag = 1500 * time.Millisecond
)

// condition is a member's state, with its cause where there is one.
type condition struct {
	state  member.State
	fault  member.Fault
	detail string
}

func (c condition) healthy() bool { return c.state == member.Serving || c.state == member.Maintenance }

// State is that of Report, at a fraction of the cost.
func (m *Member) State() member.State { return m.condition().state }

// condition is the first of these that holds.
func (m *Member) condition() condition {
	switch s := &m.stored; {
	case m.isRemoved() && m.leaving(): // Draining would say that it is a voter, and no longer votes.
		return removedCondition
	case m.leaving():
		return condition{state: member.Draining}
	case s.standsBy() && !m.halted():
		return m.standbyCondition()
	case s.SupersededBy != 0 && !s.Parked:
		return condition{state: member.Removed, detail: "a later epoch has begun; its old data is kept"}
	case m.halted():
		return condition{state: member.Stopped}
	case s.Damage != nil:
		return condition{member.Failed, s.Damage.Fault, s.Damage.Detail}
	case m.isRemoved():
		return removedCondition
	case s.Grant == nil:
		return condition{state: member.Waiting}
	case m.trouble != nil && (m.trouble.Fault != member.Crashed || m.failures > 1):
		return condition{member.Failed, m.trouble.Fault, m.trouble.Detail}
	case m.trouble != nil:
		return condition{state: member.Starting, detail: m.trouble.Detail}
	case m.etcd == nil || m.etcd.phase == Loading:
		return condition{state: member.Starting}
	}
	return m.loadedCondition(m.etcd)
}

func (m *Member) halted() bool { return m.stored.Parked || m.intent == Halted || m.intent == Ending }

var removedCondition = condition{state: member.Removed, detail: "it is no longer a member; its data is kept"}

func (m *Member) loadedCondition(p *process) condition {
	switch {
	case p.check.noSpace && !p.check.current:
		return condition{member.Failed, member.DiskFull, "there is no space for the leader's snapshot"}
	case p.phase == Searching:
		return condition{state: member.Bootstrapping, detail: "etcd is looking for its peers"}
	case m.defragmenting() || p.check.copying:
		return condition{state: member.CatchingUp, detail: "etcd is defragmenting"}
	case !p.check.answered:
		return condition{state: member.Isolated, detail: "etcd does not answer"}
	case m.status.Leader == 0:
		return condition{state: member.Isolated, detail: "it has no leader"}
	case m.status.Learner:
		return condition{state: member.CatchingUp}
	case p.check.behind:
		return condition{state: member.CatchingUp, detail: fmt.Sprintf("it is %d entries behind", m.status.Commit-m.status.Applied)}
	case !p.check.current || p.stop != NotStopping:
		return condition{state: member.Isolated, detail: "no quorum confirms its reads"}
	case p.gateError != nil:
		return condition{member.Failed, member.PortInUse, p.gateError.Error()}
	case m.stored.Grant != nil && m.stored.Grant.Closed:
		return condition{state: member.Maintenance, detail: "it takes no client until spec.auth is set again"}
	case m.gate != GateOpen:
		return condition{state: member.Maintenance}
	}
	return condition{state: member.Serving}
}

// Report is the member as of the latest step. The agent adds what decides nothing here, such as usage.
func (m *Member) Report(now time.Time) *member.Report {
	s, c, status, clocks := &m.stored, m.condition(), &m.status, &m.clocks
	r := &member.Report{
		Name: m.config.Name, CheckedAt: clocks.checkedAt, Capabilities: member.Capabilities,
		State: c.state, Fault: c.fault, Detail: c.detail, Drained: s.InMaintenance(now), HealthyFor: age(clocks.healthySince, now),
		OnDisk:  member.OnDisk{Disk: s.Disk, HasData: s.Spent || s.Damage != nil, GrantedFor: age(s.GrantedAt, now), Superseded: s.SupersededBy != 0},
		Process: member.Process{Run: m.run},
		Raft: member.Raft{
			ClusterID: s.ClusterID, ID: s.ID, Members: s.Members, Learner: status.Learner, Leader: m.leader(), LeaderFor: age(clocks.leaderSince, now),
			Term: status.Term, Commit: status.Commit, Applied: status.Applied,
		},
		Database: member.Database{
			StoreRevision: status.Revision, DBSize: status.DBSize, DBSizeInUse: status.DBSizeInUse, Alarms: status.Alarms,
			DiskFree: m.disk.Free, Defragmenting: s.Defragment != nil, Defragmented: s.Defragmented,
		},
		BackupNotes: m.backupNotes(now), SiteNotes: member.SiteNotes{Demoted: s.Demoted, Following: m.digests.ofFollowing(s.Following)}, Old: m.old.Reports,
	}
	if s.Grant != nil {
		r.Token, r.Epoch, r.AwaitsUsers = s.Grant.Token, s.Grant.Epoch, s.Grant.Closed
	}
	if r.Stalled = m.stalledLately(now); m.sealed(now) {
		r.Sealed, r.SealLapses = m.seal.request, !m.sealed(now.Add(member.SealLength/2))
	}
	if c.state == member.Maintenance && s.Maintenance != nil && !s.Maintenance.Until.IsZero() {
		r.Detail = "drained until " + s.Maintenance.Until.UTC().Format(time.RFC3339)
	}
	// A drained member may just have been removed, which only its exit will tell.
	r.Votes = c.state == member.Isolated && r.Drained && !m.etcd.check.answered && now.Sub(clocks.healthyAt) < exitLag
	m.reportSpeed(r, now)
	m.reportTurn(r)
	m.reportProcess(r, now)
	return r
}

func (m *Member) reportTurn(r *member.Report) {
	if m.intent == Exiting {
		if r.Turn = member.TurnWanted; m.noTurn != nil && r.State != member.Failed {
			r.Detail = "waiting for its turn to stop: " + m.noTurn.Error()
		}
	}
	e := m.errand
	if e != nil && e.announced {
		r.Turn = member.TurnAnnounced
	}
	if _, stop := m.Etcd(); r.State == member.Draining {
		// An etcd that has sent GOAWAY cannot be checked, and is taken to vote while a peer has a quorum.
		r.Votes = stop == NotStopping && m.Current() || stop == UntilRemoved && slices.ContainsFunc(e.peers, (*member.Report).Healthy)
		r.Clientless = e.stage == Lingering
	}
}

func (m *Member) reportProcess(r *member.Report, now time.Time) {
	p, template := m.etcd, m.template()
	if p != nil {
		template = p.template
		r.Running, r.StartedAt, r.PlainPeer, r.Hash, r.Quota, r.BacksUp = true, p.startedAt, p.plainPeer, p.hash, template.Quota(), template.Backup != nil
		r.Late = p.check.late
		r.Redialled = r.State == member.Serving && age(m.clocks.servingSince, now) >= p.redialAfter
	}
	if template != nil {
		r.Template, r.Version = m.digests.of(template), template.Version
	}
	if s := &m.status; p != nil && p.phase == Answering {
		r.Version, r.StorageMinor, r.DowngradeMinor, r.Converting = s.Version, s.StorageMinor, s.DowngradeMinor, s.Converting
	}
}

// digestCache spares each report the hashing of a template, which is never changed in place.
type digestCache struct {
	template  *member.Template
	digest    member.Digest
	following *member.Following
	duty      member.Digest
}

func (c *digestCache) ofFollowing(following *member.Following) member.Digest {
	if c.following != following {
		c.following, c.duty = following, following.Digest()
	}
	return c.duty
}

func (c *digestCache) of(template *member.Template) member.Digest {
	if c.template != template {
		c.template, c.digest = template, template.Digest()
	}
	return c.digest
}

// clocks say since when things have been as they are. A zero time is "not now".
type clocks struct {
	state                                               member.State
	leader                                              member.ID
	stateSince, leaderSince, healthySince, servingSince time.Time
	// checkedAt is when the last check began, and healthyAt when the member was last healthy.
	checkedAt, healthyAt time.Time
}

func (m *Member) keepClocks() {
	c, now := &m.clocks, m.condition()
	if now.state != c.state {
		c.state, c.stateSince = now.state, m.now
	}
	if m.leader() != c.leader {
		c.leader, c.leaderSince = m.leader(), m.now
	}
	if now.healthy() {
		c.healthyAt, m.etcd.caughtUp = m.now, true
	}
	c.healthySince = since(c.healthySince, now.healthy(), m.now)
	c.servingSince = since(c.servingSince, now.state == member.Serving, m.now)
	if age(c.healthySince, m.now) > steadyAfter {
		m.failures = 0
	}
}

func since(start time.Time, holds bool, now time.Time) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case start.IsZero():
		return now
	}
	return start
}

func age(start, now time.Time) time.Duration {
	if start.IsZero() {
		return 0
	}
	return now.Sub(start)
}
