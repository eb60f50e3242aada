package quorum

import (
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// Cut reports whether raft cannot pass between two members. It gets by on the connections of either one.
func Cut(a, b *member.Report) bool {
	return slices.Contains(a.Unreached, b.ID) && slices.Contains(b.Unreached, a.ID)
}

// Following counts the voters that would follow a candidate, itself included.
func Following(candidate *member.Report, voters []*member.Report) (count int) {
	for _, voter := range voters {
		if !Cut(candidate, voter) {
			count++
		}
	}
	return count
}

// CheckSuccession says why the healthy voters that a leader leaves behind could not choose the next. A healthy
// member is known to reach only its leader. Reports may be nil.
func CheckSuccession(leader *member.Report, peers []*member.Report, voters int) error {
	rest := slices.DeleteFunc(slices.Clone(peers), func(r *member.Report) bool { return !r.Healthy() })
	if slices.ContainsFunc(rest, func(r *member.Report) bool { return Following(r, rest) >= Of(voters) }) {
		return nil
	}
	for _, a := range rest {
		for _, b := range rest {
			if Cut(a, b) {
				return fmt.Errorf("%s and %s cannot reach each other, so without %s no member reaches a quorum", a.Name, b.Name, leader.Name)
			}
		}
	}
	return nil
}

// behindOneLeader leaves out the healthy peers that have yet to follow the latest leader, and may be unable to.
func behindOneLeader(self *member.Report, peers []*member.Report) []*member.Report {
	latest := self
	for _, peer := range peers {
		if peer.Healthy() && (peer.Term > latest.Term || latest.Leader == 0) {
			latest = peer
		}
	}
	return slices.DeleteFunc(slices.Clone(peers), func(r *member.Report) bool { return r.Term < latest.Term && r.Leader != latest.Leader })
}
