package agent

import (
	"context"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/etcd/etcdproc"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// step gives the lifecycle an event, and sets going all that it asks for.
func (a *Agent) step(event lifecycle.Event) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.apply(a.member.Step(time.Now(), event))
	a.publish()
}

func (a *Agent) apply(ready lifecycle.Ready) {
	if ready.Stored != nil {
		a.disk.Put(*ready.Stored)
		go a.save()
	}
	gateErr := a.setGate(ready.Gate)
	for _, line := range ready.Log {
		if line.Trouble {
			a.log.Warn(line.Text)
		} else {
			a.log.Info(line.Text)
		}
	}
	for _, answer := range ready.Answers {
		a.callers[answer.Ticket] <- answer
		delete(a.callers, answer.Ticket)
	}
	for _, call := range ready.Calls {
		go func(r *run) {
			<-a.serving
			a.step(lifecycle.Returned{Call: call.ID, Result: a.perform(context.Background(), r, call.Work)})
		}(a.facts.run)
	}
	if ready.Check {
		a.checkNow.send()
	}
	if ready.Exit {
		a.exitNow.send()
	}
	if a.wake != nil {
		a.wake.Stop()
	}
	if !ready.Wake.IsZero() {
		a.wake = time.AfterFunc(time.Until(ready.Wake), func() { a.step(lifecycle.Tick{}) })
	}
	if gateErr != nil { // Before anyone is told that the member serves.
		a.apply(a.member.Step(time.Now(), lifecycle.GateFailed{Err: gateErr}))
	}
}

func (a *Agent) setGate(setting lifecycle.Gate) error {
	switch setting {
	case lifecycle.GateOpen:
		return a.gate.Open()
	case lifecycle.GateClosed:
		a.gate.Close()
	case lifecycle.GateCut:
		a.gate.Close()
		a.gate.Cut()
	}
	return nil
}

// save logs only the first of a series of failures. The lifecycle tries again at each look.
func (a *Agent) save() {
	known := a.disk.Unsaved()
	if err := a.disk.Save(); err != nil && !known {
		a.log.Error("the state is kept in memory until it can be written", "error", err)
	}
}

// perform does one piece of work. The run is the one that there was when it was asked for, and may be nil.
func (a *Agent) perform(ctx context.Context, r *run, work lifecycle.Work) (result lifecycle.Result) {
	switch work := work.(type) {
	case lifecycle.Look:
		result.Disk, result.Staged = a.disk.Look(), a.backups.Staged()
		_, result.Err = etcdproc.Command(a.config.Etcd, work.Version)
	case lifecycle.Save:
		result.Err = a.disk.Save()
	case lifecycle.SetAside:
		result.Err = a.disk.SetAside()
	case lifecycle.Ask:
		result.Peers = a.ask(ctx, work)
	case lifecycle.AskStore:
		result.EndedBy = a.askStore(ctx, work.Task)
	case lifecycle.Launch:
		result.Exit.Fault, result.Err = a.launch(ctx, work)
	case lifecycle.AwaitExit:
		result.Exit, result.Disk = a.awaitExit(ctx, r), a.disk.Look()
	case lifecycle.Stop:
		a.stop(ctx, r, work)
	case lifecycle.Settle:
		result.Index, result.Err = a.settle(ctx, r)
	case lifecycle.CountClients:
		result.Clients = a.gate.Connections()
	case lifecycle.HandOff:
		result.Err = a.handOff(ctx, r, work)
	case lifecycle.AskToLead:
		for _, leader := range a.agentsAt(work.Agents) {
			result.Err = agentapi.Send(ctx, leader, agentapi.HandOff, work.Order)
		}
		a.check(ctx)
	case lifecycle.Command:
		result.Err = a.command(ctx, r, work)
	case lifecycle.ClearAlarms:
		a.clearAlarms(ctx, work)
	case lifecycle.Compact:
		result.Status, result.Err = a.shrink(ctx, r, func(ctx context.Context) error { return r.link.Compact(ctx, work.Revision) })
		result.Disk = a.disk.Look()
	case lifecycle.Defragment:
		result.Status, result.Err = a.shrink(ctx, r, func(ctx context.Context) error { return r.link.Defragment(ctx) })
	case lifecycle.Hash:
		result.Peers = a.gatherHashes(ctx, work)
	}
	return result
}
