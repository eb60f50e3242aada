package agent

import (
	"fmt"
	"time"

	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/etcd/etcdproc"
)

// facts is all that the agent knows and its disk does not.
type facts struct {
	runID member.RunID
	// run is nil while etcd is not running.
	run *run
	// check is the latest check of run.
	check check
	// alive and answered say how far run has come: its probes answer, its client port has answered.
	alive, answered bool
	// status is the last that etcd gave, in this run or an earlier one.
	status etcdlink.Status

	// trouble is why etcd last failed, until it runs again.
	trouble *etcdproc.Exit
	// failures counts the exits since the member was last steadily healthy.
	failures  int
	gateError error
	halted    bool
	// terminating is set once the agent has been told to exit.
	terminating bool

	turn       member.Turn
	turnDetail string
	leaving    bool
	// farewell is how far etcd is with a graceful stop.
	farewell farewell

	leader                                  member.ID
	leaderSince, healthySince, servingSince time.Time
	// lastProof is when the member was last known to follow a leader.
	lastProof time.Time
	lastLoop  time.Time
	usage     member.Usage
	notes     member.HostNotes
	backups   member.BackupNotes

	defragmenting bool
	hash          member.Hash
	// certificates describes the files whose entry pki.Issued is issued.
	certificates member.Certificates
	issued       string

	// adoption is set on hosts only, and old is what was last seen at each of its endpoints.
	adoption     *member.Adoption
	old          []member.Report
	oldCheckedAt time.Time
}

type farewell int

const (
	notStopping farewell = iota
	stopping
	// An etcd that is kept draining has sent GOAWAY, and goes on voting.
	keptDraining
	keptClientless
)

// votes reports whether a member that is leaving still counts towards quorum.
func (f *facts) votes() bool {
	return f.leaving && f.run != nil && (f.farewell >= keptDraining || f.farewell == notStopping && f.check.current)
}

// run is one etcd process.
type run struct {
	process  *etcdproc.Process
	link     *etcdlink.Link
	template member.Template
	// settleAfter is how long clients may take to dial the member again once it serves.
	settleAfter time.Duration
	// trust identifies the CAs that etcd has loaded.
	trust     string
	plainPeer bool
}

// check is the result of asking etcd once.
type check struct {
	at time.Time
	// answered is set if etcd gave its status, and current if it then passed a linearizable read.
	answered, current bool
	// advancing is set if etcd applied entries since the check before.
	advancing     bool
	defragmenting bool
	diskFree      int64
}

// condition is a member's state, with its cause where there is one.
type condition struct {
	state  member.State
	fault  member.Fault
	detail string
}

// condition derives the member's state. It does no I/O.
func (f *facts) condition(stored disk.State, gateOpen bool) condition {
	switch {
	case f.leaving:
		return condition{state: member.Draining}
	case stored.SupersededBy != 0 && !stored.Parked:
		return condition{state: member.Removed, detail: "a later epoch has begun; its old data is kept"}
	case stored.Parked || f.halted:
		return condition{state: member.Stopped}
	case stored.Damage != nil:
		return condition{member.Failed, stored.Damage.Fault, stored.Damage.Detail}
	case f.trouble != nil && f.trouble.Removed:
		return condition{state: member.Removed, detail: "it is no longer a member; its data is kept"}
	case stored.Grant == nil:
		return condition{state: member.Waiting}
	case f.trouble != nil && (f.trouble.Fault != member.Crashed || f.failures > 1):
		return condition{member.Failed, f.trouble.Fault, f.trouble.Detail}
	case f.trouble != nil:
		return condition{state: member.Starting, detail: f.trouble.Detail}
	case f.run == nil || !f.alive:
		return condition{state: member.Starting}
	case !f.answered:
		return condition{state: member.Bootstrapping, detail: "etcd is looking for its peers"}
	}
	return f.runningCondition(gateOpen)
}

func (f *facts) runningCondition(gateOpen bool) condition {
	switch {
	case f.defragmenting || f.check.defragmenting:
		return condition{state: member.CatchingUp, detail: "etcd is defragmenting"}
	case !f.check.answered:
		return condition{state: member.Isolated, detail: "etcd does not answer"}
	case f.status.Leader == 0:
		return condition{state: member.Isolated, detail: "it has no leader"}
	case f.status.Learner:
		return condition{state: member.CatchingUp}
	case f.behind():
		return condition{state: member.CatchingUp, detail: fmt.Sprintf("it is %d entries behind", f.status.Commit-f.status.Applied)}
	case !f.check.current:
		return condition{state: member.Isolated, detail: "no quorum confirms its reads"}
	case f.gateError != nil:
		return condition{member.Failed, member.PortInUse, f.gateError.Error()}
	case !gateOpen:
		return condition{state: member.Maintenance}
	}
	return condition{state: member.Serving}
}

func (f *facts) addDatabase(r *member.Report, stored disk.State) {
	r.StoreRevision, r.DiskFree, r.Defragmenting, r.Defragmented = f.status.Revision, f.check.diskFree, stored.Defragment != nil, stored.Defragmented
	r.Hash, r.Certificates = f.hash, f.certificates
	if f.run != nil {
		r.Quota, r.Certificates.Unloaded = f.run.template.Quota(), f.run.trust != f.certificates.Trust
	}
	if f.answered {
		r.StorageMinor, r.DowngradeMinor, r.Converting = f.status.StorageMinor, f.status.DowngradeMinor, f.status.Converting
	}
}

// behind reports whether reads time out only because etcd has yet to apply what it has received.
func (f *facts) behind() bool {
	return !f.check.current && f.check.advancing && f.status.Commit > f.status.Applied
}

// note keeps the clocks that depend on the state.
func (f *facts) note(state member.State, now time.Time) {
	var leader member.ID
	if f.run != nil && f.check.answered {
		leader = f.status.Leader
	}
	if leader != f.leader {
		f.leader, f.leaderSince = leader, now
	}
	f.healthySince = since(f.healthySince, state == member.Serving || state == member.Maintenance, now)
	f.servingSince = since(f.servingSince, state == member.Serving, now)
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
