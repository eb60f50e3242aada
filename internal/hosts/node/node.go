// Package node is what an agent does on a host besides running its member.
package node

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"quorate.dev/quorate/internal/agent"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/platform"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
	"quorate.dev/quorate/internal/wire/pki"
)

const (
	// standby is how often an agent that is not coordinating looks again with no news.
	standby = 2 * time.Second
	// passLimit bounds one pass, whose calls have shorter limits of their own.
	passLimit = time.Minute
)

// Node is what an agent does on a host besides running its member: it keeps a copy of the record and,
// when its turn comes, coordinates.
type Node struct {
	agent    *agent.Agent
	config   member.Config
	log      *slog.Logger
	acceptor *register.Acceptor
	seed     register.Copy
	// accepted tells of a new copy of the record.
	accepted chan struct{}
	// said is the last decision that was logged.
	said string
}

// New adds the record's routes to an agent that is not running yet.
func New(a *agent.Agent, config member.Config, log *slog.Logger) (*Node, error) {
	seed, unreadable := register.ReadCopy(config.RecordFile)
	accepted := make(chan struct{}, 1)
	k, err := register.OpenAcceptor(register.RecordPath(config.DataDir), seed.Record, func(held register.Copy) {
		if held.Record.Stripped() != nil {
			held.Accepted = 0 // So the coordinator sends it again.
		}
		a.Note(func(notes *member.HostNotes) { notes.Record, notes.Life = uint64(held.Accepted), string(held.Life) })
		select {
		case accepted <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return nil, err
	}
	if unreadable != nil && k.Copy().Record == nil {
		log.Warn("waiting for another agent to send the cluster's record", "error", unreadable)
	}
	k.Handle(a.API())
	n := &Node{agent: a, config: config, log: log, acceptor: k, seed: seed, accepted: accepted}
	agentapi.HandleOrder(a.API(), transitionsRoute, n.takeTransitions)
	return n, nil
}

// Run coordinates while this agent is beside the leader or, where there is none, on the first host that answers.
func (n *Node) Run(ctx context.Context) {
	hosts := platform.New(n.agent.Peers(), n.seed)
	hosts.Credentials = pki.Dir(n.config.CertDir)
	coordinator := coordinate.New(hosts)
	go n.follow(ctx, n.seed.Record)
	began := time.Now()
	for ctx.Err() == nil {
		self := n.agent.Report()
		hosts.Learn(n.acceptor.Copy())
		n.refreshSeed(hosts.Known())
		if self.State == member.Waiting {
			_ = n.acceptor.Restore() // Tried again in the next round.
		}
		if hosts.Known().Record == nil || self.Healthy() && !self.Leads() && !self.FollowsOld() {
			coordinator = coordinate.New(hosts) // What it timed is out of date by its next turn.
			n.publish(nil, nil)
			n.awaitOwnChange(ctx, self)
			continue
		}
		if !self.Leads() {
			survey := hosts.Look(ctx, observe.Cached)
			// The first host's seed may list a machine that will never boot, and this one's its correction.
			unseeded := hosts.Known().Accepted == 0 && time.Since(began) > standby
			if !standsIn(self.Name, survey.Observation) && !unseeded {
				n.publish(nil, nil)
				survey.AwaitChange(ctx, standby)
				continue
			}
		}
		n.pass(ctx, coordinator, self)
	}
}

// refreshSeed keeps the record on a machine's system disk too. With an empty data disk, the agent then
// still finds hosts that were added since, and knows that the cluster must not be founded again.
func (n *Node) refreshSeed(known register.Copy) {
	if known.Supersedes(n.seed) && known.Record.Dedicated && n.config.RecordFile != "" && known.Write(n.config.RecordFile) == nil {
		n.seed = known
	}
}

func standsIn(self member.Name, seen plan.Observation) bool {
	answering := slices.DeleteFunc(plan.NewView(seen).Seats, func(seat plan.Seat) bool { return seat.Report == nil })
	return len(answering) > 0 && answering[0].Name == self &&
		!slices.ContainsFunc(answering, func(seat plan.Seat) bool { return seat.Report.Leads() })
}

func (n *Node) pass(ctx context.Context, coordinator *coordinate.Coordinator, self *member.Report) {
	bounded, cancel := context.WithTimeout(ctx, passLimit)
	outcome, err := coordinator.Pass(bounded)
	cancel()
	if err != nil {
		n.publish(nil, err)
		n.awaitOwnChange(ctx, self)
		return
	}
	if said := outcome.Decision.String(); said != n.said {
		n.said = said
		n.log.Info(said)
	}
	n.publish(outcome.Published(), outcome.StepError)
	n.shareTransitions(ctx, outcome)
	outcome.Survey.AwaitChange(ctx, outcome.RecheckAfter())
}

func (n *Node) awaitOwnChange(ctx context.Context, since *member.Report) {
	ctx, cancel := context.WithTimeout(ctx, standby)
	defer cancel()
	n.agent.NextReport(ctx, since.Sequence)
}
