package agent

import (
	"context"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/wire/observe"
)

const (
	// isolationTimeouts is how many election timeouts a member may be without a leader before its clients are cut.
	isolationTimeouts = 3
	// isolationSurvey bounds the question to the peers, which a partition leaves unanswered.
	isolationSurvey = 400 * time.Millisecond
)

// tendGate sends the clients of a member with no leader elsewhere, if there is anywhere better.
func (a *Agent) tendGate(ctx context.Context) {
	isolated := func(f facts) bool {
		return f.run != nil && f.answered && !f.status.Learner && !f.leaving && !f.defragmenting && !f.check.current && !f.lastProof.IsZero() &&
			time.Since(f.lastProof) > isolationTimeouts*f.run.template.ElectionTimeout()
	}
	if !isolated(a.known()) || !a.gate.IsOpen() {
		return
	}
	survey, cancel := context.WithTimeout(ctx, isolationSurvey)
	defer cancel()
	self := a.Report()
	if a.known().check.answered && nowhereBetter(self, a.readPeers(survey, self.Members, observe.Cached)) {
		return
	}
	a.update(func(f *facts) {
		if isolated(*f) {
			a.log.Warn("cutting the clients, so that they move to a member with a leader")
			a.gate.Close()
			a.gate.Cut()
		}
	})
}

func nowhereBetter(self *member.Report, peers []*member.Report) bool {
	// One that has a leader may only be slow, and then so may its peers' answers. Its clients stay, unless
	// a peer is seen to do better.
	return mostLackALeader(self, peers) || self.Leader != 0 && !slices.ContainsFunc(peers, (*member.Report).Healthy)
}

func mostLackALeader(self *member.Report, peers []*member.Report) bool {
	lacking := 1
	for _, peer := range peers {
		if !peer.Healthy() && peer.State != member.Draining {
			lacking++
		}
	}
	// A member that does have a leader is somewhere better, whatever the count.
	return lacking > len(peers) && lacking >= quorum.Of(len(self.Members.Voters()))
}
