package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/etcd/etcdproc"
	"quorate.dev/quorate/internal/wire/pki"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second
	// A refused gRPC client waits a second, and then longer the longer that it is refused.
	minSettle = 1500 * time.Millisecond
	maxSettle = 5 * time.Second
)

// supervise keeps etcd running for as long as it should.
func (a *Agent) supervise(ctx context.Context) {
	for a.busy.take(ctx) {
		r := a.startIfDue(ctx)
		a.busy.release()
		if r != nil {
			select {
			case <-r.process.Done():
				a.ended(r, r.process.Exit())
			case <-ctx.Done():
			}
		}
		if failures := a.known().failures; failures > 0 {
			a.superviseNow.await(ctx, min(firstRetry<<min(failures-1, 8), lastRetry))
		} else if r == nil {
			a.superviseNow.await(ctx, lastRetry)
		}
	}
}

func (a *Agent) startIfDue(ctx context.Context) *run {
	f, stored := a.known(), a.disk.State()
	if stored.Grant == nil || stored.Damage != nil || stored.SupersededBy != 0 || stored.Parked || f.halted || f.trouble != nil && f.trouble.Removed {
		return nil
	}
	if a.disk.Wiped() {
		if err := a.startAfresh(); err != nil {
			a.log.Error("the disk cannot be used again", "error", err)
		}
		return nil
	}
	r, err := a.start(ctx, stored)
	if err != nil {
		exit := etcdproc.Exit{Fault: member.Crashed, Detail: err.Error()}
		if refused := (*refusedStart)(nil); errors.As(err, &refused) {
			exit = refused.Exit
		}
		a.failed(exit)
		return nil
	}
	a.update(func(f *facts) {
		if f.run = r; f.halted {
			r.process.Kill()
		}
	})
	a.metrics.starts.Inc()
	a.checkNow.send()
	return r
}

// refusedStart is a start that failed before etcd ran, with the fault that etcd would have shown.
type refusedStart struct{ etcdproc.Exit }

func (r *refusedStart) Error() string { return r.Detail }

func refuseStart(fault member.Fault, detail string) error {
	return &refusedStart{etcdproc.Exit{Fault: fault, Detail: detail}}
}

func (a *Agent) start(ctx context.Context, stored disk.State) (*run, error) {
	template := a.template()
	if template == nil {
		return nil, refuseStart(member.Rejected, "the grant came with no template")
	}
	launch := etcdproc.Launch{Config: a.config, Template: *template, DataDir: a.disk.EtcdDir()}
	r := &run{template: *template, settleAfter: minSettle + min(time.Since(stored.StoppedAt).Abs(), maxSettle-minSettle)}
	command, err := etcdproc.Command(a.config.Etcd, template.Version)
	if err != nil {
		return nil, refuseStart(member.Rejected, err.Error())
	}
	if err := a.prepareEpoch(ctx, stored); err != nil {
		return nil, err
	}
	if !a.disk.HasData() {
		if launch.Grant, err = a.currentGrant(ctx, *stored.Grant); err != nil {
			return nil, err
		}
		r.settleAfter = minSettle
	}
	members := stored.Members
	if launch.Grant != nil {
		members = launch.Grant.Members
	}
	self, _ := members.Find(stored.ID)
	// It listens as it is listed, so that members which start together can dial each other.
	launch.PlainPeer = len(stored.Grant.Old) > 0 && self.Plain()
	a.InspectCertificates()
	r.trust, r.plainPeer = a.known().certificates.Trust, launch.PlainPeer
	args, err := etcdproc.Args(launch)
	if err != nil {
		return nil, refuseStart(member.Rejected, err.Error())
	}
	if r.link, err = etcdlink.Dial(pki.Dir(a.config.CertDir), template.ClientTLS); err != nil {
		return nil, err
	}
	r.process, err = etcdproc.Start(etcdproc.Options{Argv: slices.Concat(command, args), Dir: a.config.RunDir, Log: a.etcdLog, OnNews: a.checkNow.send})
	if err != nil {
		r.link.Close()
		return nil, refuseStart(member.Rejected, err.Error())
	}
	return r, nil
}

// ended notes that a run is over. Only the first call for a run counts, and one that was asked for is no failure.
func (a *Agent) ended(r *run, exit etcdproc.Exit) {
	expected := true
	a.update(func(f *facts) {
		if f.run != r {
			return
		}
		expected = f.leaving || f.halted
		f.run, f.check, f.alive, f.answered, f.farewell = nil, check{at: time.Now()}, false, false, notStopping
		f.runID, f.lastProof, f.gateError, f.usage = member.Random[member.RunID](), time.Time{}, nil, member.Usage{}
		f.hash = member.Hash{}
		if !expected && !exit.Fault.Damages() {
			f.trouble = &exit
		}
		a.gate.Close()
		a.gate.Cut()
	})
	r.link.Close()
	if !expected {
		a.failed(exit)
	}
}

func (a *Agent) failed(exit etcdproc.Exit) {
	a.log.Error("etcd is not running", "fault", exit.Fault, "detail", exit.Detail, "removed", exit.Removed)
	if exit.Fault.Damages() && !a.disk.Wiped() {
		a.store(func(s *disk.State) { s.Damage = &disk.Damage{Fault: exit.Fault, Detail: exit.Detail} })
	}
	a.update(func(f *facts) { f.trouble, f.failures = &exit, f.failures+1 })
}
