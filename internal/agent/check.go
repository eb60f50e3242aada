package agent

import (
	"context"
	"slices"
	"time"

	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
)

const (
	// checkPeriod is the pace of a member at rest. Every probe and cached report rests on that one check.
	checkPeriod = time.Second
	// A member on its way to serving is checked more often, and most often at first.
	eagerPeriod   = 20 * time.Millisecond
	eagerFor      = 5 * time.Second
	patientPeriod = 200 * time.Millisecond
	checkTimeout  = time.Second
	interregnum   = 400 * time.Millisecond
	// steadyAfter is how long a member must be healthy before its past crashes are forgotten.
	steadyAfter = 10 * time.Second
)

// watch checks etcd and the disk, and acts on what needs no coordinator.
func (a *Agent) watch(ctx context.Context) {
	var (
		wedge   wedgeDetector
		wipe    wipeDetector
		state   member.State
		changed time.Time
	)
	for pause := time.Duration(0); a.checkNow.await(ctx, pause); {
		a.InspectCertificates()
		a.check(ctx)
		a.tendGate(ctx)
		a.tendDefragmentation(ctx)
		a.tendDisk(ctx, &wipe)
		a.restartIfWedged(&wedge)
		report := a.update(func(f *facts) {
			if f.lastLoop = time.Now(); age(f.healthySince, f.lastLoop) > steadyAfter {
				f.failures = 0
			}
		})
		if report.State != state {
			state, changed = report.State, time.Now()
		}
		switch {
		case !report.Running || report.Healthy() && !report.Defragmenting:
			pause = checkPeriod
		case time.Since(changed) < eagerFor:
			pause = eagerPeriod
		default:
			pause = patientPeriod
		}
	}
}

// check asks etcd now. Checks may overlap, and the one that began last counts.
func (a *Agent) check(caller context.Context) {
	before := a.known()
	r := before.run
	if r == nil || before.leaving && !r.link.Listening() {
		a.update(func(f *facts) { f.check.at = time.Now() })
		return
	}
	// A caller that hangs up must not make the member look sick.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), checkTimeout)
	defer cancel()
	if !before.alive && !a.checkAlive(ctx, r) {
		return
	}
	result := check{at: time.Now()}
	status, err := r.link.Status(ctx)
	// In a hand-off nobody has a leader for a moment, which must not turn every member unready at once.
	for err == nil && status.Leader == 0 && before.check.current && time.Since(result.at) < interregnum && sleep(ctx, leaderPoll) {
		status, err = r.link.Status(ctx)
	}
	result.answered, result.advancing = err == nil, status.Applied > before.status.Applied
	result.defragmenting = err != nil && before.answered && (before.defragmenting || a.disk.Defragmenting())
	result.diskFree = a.disk.Free()
	var members member.Peers
	if err == nil && status.Leader != 0 && !status.Learner && r.link.Barrier(ctx) == nil {
		members, err = r.link.Members(ctx)
		result.current = err == nil
	}
	if result.answered && a.known().run == r {
		a.remember(status, members)
	}
	a.record(r, result, status)
}

func (a *Agent) checkAlive(ctx context.Context, r *run) bool {
	alive := r.link.Alive(ctx)
	a.update(func(f *facts) {
		if f.run == r && alive {
			f.alive, f.trouble = true, nil
		}
	})
	return alive
}

func (a *Agent) record(r *run, result check, status etcdlink.Status) {
	a.update(func(f *facts) {
		if f.run != r || result.at.Before(f.check.at) {
			return
		}
		if f.check = result; result.answered {
			f.answered, f.status = true, status
		}
		if result.current || result.defragmenting || result.answered && f.behind() {
			f.lastProof = time.Now()
		}
		if stored := a.disk.State(); result.current && !f.leaving && !f.halted && !stored.InMaintenance(time.Now()) && stored.Defragment == nil {
			f.gateError = a.gate.Open()
		}
	})
}

// remember stores who the member and its peers are, for when etcd cannot say.
func (a *Agent) remember(status etcdlink.Status, members member.Peers) {
	stored := a.disk.State()
	if stored.Spent && stored.ID == status.ID && stored.ClusterID == status.ClusterID && (members == nil || slices.Equal(members, stored.Members)) {
		return
	}
	a.store(func(s *disk.State) {
		if s.Disk != stored.Disk {
			return
		}
		s.Spent, s.ID, s.ClusterID = true, status.ID, status.ClusterID
		if members != nil {
			s.Members = members
		}
	})
}

// store changes the disk's state where a failed write need stop nothing: it is retried at each check.
func (a *Agent) store(change func(*disk.State)) {
	if err := a.disk.Update(change); err != nil {
		a.log.Error("the state is kept in memory until it can be written", "error", err)
	}
}
