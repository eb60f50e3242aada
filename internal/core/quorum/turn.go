package quorum

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// LeaderlessLimit is how long a cluster must have had no leader before its members stop without a turn.
const LeaderlessLimit = 30 * time.Second

// MayLeave says why self must not stop now, given its peers' live reports, nil where one did not answer.
// It is safe only if self announced its turn before those were read: of two members that race,
// at least one then sees the other.
func MayLeave(self *member.Report, peers []*member.Report) error {
	peers = fellows(self, peers)
	everyone := append([]*member.Report{self}, peers...)
	if !slices.ContainsFunc(everyone, HadLeaderLately) {
		return nil
	}
	if err := Exclusive(peers); err != nil {
		return err
	}
	for _, peer := range peers {
		// One that serves alone may be waiting for this very member to come back.
		if peer.Turn == member.TurnWanted && compareTurns(peer, self) < 0 && !servesAlone(peer, everyone) {
			return fmt.Errorf("%s goes first", peer.Name)
		}
	}
	members := Membership(everyone)
	if len(members) == 0 {
		return errors.New("the member list is not known yet")
	}
	if !slices.ContainsFunc(everyone, (*member.Report).Prompt) {
		members = promoted(members)
	}
	tally := Count(members, behindOneLeader(self, peers))
	if err := tally.CheckStop(self.ID); err != nil {
		return err
	}
	if err := CheckSuccession(self, peers, len(tally)); err != nil && self.Leads() {
		return err
	}
	return clientsCanMove(self, peers)
}

// promoted is what a list may have become. Only a healthy member reads the list, so any other may have missed a promotion.
func promoted(members member.Peers) member.Peers {
	members = slices.Clone(members)
	for i := range members {
		members[i].Learner = false
	}
	return members
}

// Exclusive says which peer has announced a turn.
func Exclusive(peers []*member.Report) error {
	for _, peer := range peers {
		if peer != nil && peer.Turn == member.TurnAnnounced {
			return fmt.Errorf("%s has the turn", peer.Name)
		}
	}
	return nil
}

// fellows leaves out the peers that did not answer, and any whose disk holds another cluster's data.
func fellows(self *member.Report, peers []*member.Report) []*member.Report {
	return slices.DeleteFunc(slices.Clone(peers), func(r *member.Report) bool { return r == nil || r.HasData && r.Token != self.Token })
}

// HadLeaderLately reports whether the member runs and has not been without a leader for LeaderlessLimit.
// Nobody times that for an old member, which has no agent: it counts only while it has a leader.
func HadLeaderLately(r *member.Report) bool {
	return r != nil && r.Running && (r.Leader != 0 || r.LeaderFor < LeaderlessLimit && !r.Agentless)
}

// compareTurns is the fixed order of waiting members: sick ones, followers, the leader.
func compareTurns(a, b *member.Report) int {
	return cmp.Or(cmp.Compare(standing(a), standing(b)), a.Name.Compare(b.Name))
}

// standing rises from a sick member, through a follower, to the leader.
func standing(r *member.Report) int {
	switch {
	case !r.Healthy():
		return 0
	case !r.Leads():
		return 1
	}
	return 2
}

// clientsCanMove holds a serving member back while clients still back off from all the others.
func clientsCanMove(self *member.Report, peers []*member.Report) error {
	redialled := func(r *member.Report) bool { return serves(r) && r.Redialled }
	if serves(self) && slices.ContainsFunc(peers, serves) && !slices.ContainsFunc(peers, redialled) {
		return errors.New("clients have not had time to return to the other members")
	}
	return nil
}

// Membership returns the most current member list among the reports: a healthy leader's, or else a
// healthy member's, or else that of whoever has applied the most. Reports may be nil.
func Membership(reports []*member.Report) member.Peers {
	var best *member.Report
	for _, r := range reports {
		if r == nil || len(r.Members) == 0 {
			continue
		}
		if best == nil || cmp.Or(cmp.Compare(currency(r), currency(best)), cmp.Compare(r.Term, best.Term), cmp.Compare(r.Applied, best.Applied)) > 0 {
			best = r
		}
	}
	if best == nil {
		return nil
	}
	return best.Members
}

// currency ranks a member whose reads come late just above the sick.
func currency(r *member.Report) int {
	if r.Late {
		return min(1, standing(r))
	}
	return 2 * standing(r)
}

// MayChange says why the leader must not make a membership change now. As with MayLeave, the leader
// announces its turn before it reads its peers.
func MayChange(order member.MembershipOrder, self *member.Report, peers []*member.Report) error {
	switch {
	case !self.Leads() || !self.Healthy():
		return fmt.Errorf("%s is not the leader", self.Name)
	case self.Late:
		return fmt.Errorf("reads on %s take over a second, so its member list may be stale", self.Name)
	case !self.Members.SameRoles(order.Seen):
		return errors.New("the member list has changed since this was planned")
	case order.Change == member.Remove && order.ID == self.ID:
		return errors.New("the leader must hand off before it is removed")
	}
	// A member that holds its turn only to be removed counts as down, and is in nobody's way.
	peers = slices.DeleteFunc(fellows(self, peers), func(r *member.Report) bool {
		return order.Change == member.Remove && r.ID == order.ID && r.Clientless
	})
	if err := Exclusive(peers); err != nil {
		return err
	}
	tally := Count(self.Members, append([]*member.Report{self}, peers...))
	switch order.Change {
	case member.Remove:
		return tally.CheckRemove(order.ID)
	case member.Promote:
		if !slices.ContainsFunc(peers, func(r *member.Report) bool { return CaughtUp(r, self) && r.ID == order.ID }) {
			return errors.New("the learner has not applied the leader's log")
		}
		return tally.CheckPromote()
	case member.Secure:
		return maySecure(order.ID, self.Members, append(peers, self))
	case member.AddLearner:
		return nil
	}
	return fmt.Errorf("unknown membership change %q", order.Change)
}

// learnerLag is how many entries a learner may trail by. Under load no two reports show the same index.
const learnerLag = 500

// CaughtUp reports whether a learner follows the leader and has applied its log.
func CaughtUp(learner, leader *member.Report) bool {
	return learner != nil && learner.State == member.CatchingUp && learner.Leader == leader.ID &&
		learner.Applied > 0 && learner.Applied+learnerLag >= leader.Commit
}

// MayUpdate is MayLeave for a stop that can wait, and so spends no spare vote that it need not.
func MayUpdate(self *member.Report, peers []*member.Report) error {
	tally := Count(self.Members, peers)
	for _, peer := range self.Members {
		if peer.ID != self.ID && !peer.Learner && !tally[peer.ID] {
			return fmt.Errorf("%s is not healthy", peer.Name)
		}
	}
	return MayLeave(self, peers)
}

// MayDrain is MayLeave for a member that will take no clients afterwards.
func MayDrain(self *member.Report, peers []*member.Report) error {
	if !slices.ContainsFunc(peers, serves) {
		return lastToServe(self)
	}
	return MayLeave(self, peers)
}

// MayExit is MayLeave for a member that has been told to end. Only a cluster of one or two voters pauses for that.
func MayExit(self *member.Report, peers []*member.Report) error {
	if err := MayLeave(self, peers); err != nil {
		return err
	}
	everyone := append(fellows(self, peers), self)
	if len(Membership(everyone).Voters()) > 2 && servesAlone(self, everyone) {
		return lastToServe(self)
	}
	return nil
}

func lastToServe(r *member.Report) error {
	return fmt.Errorf("%s is the last member that serves clients", r.Name)
}

func servesAlone(r *member.Report, everyone []*member.Report) bool {
	return serves(r) && !slices.ContainsFunc(everyone, func(other *member.Report) bool { return other != r && serves(other) })
}

// MayWithdraw is for a drain that can wait, as before a defragmentation.
func MayWithdraw(self *member.Report, peers []*member.Report) error {
	if err := MayUpdate(self, peers); err != nil || !serves(self) {
		return err
	}
	return MayDrain(self, peers)
}

func serves(r *member.Report) bool { return r != nil && r.State == member.Serving }
