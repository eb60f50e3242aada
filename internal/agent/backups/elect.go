package backups

import (
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// Elect returns the member that should write backups: a follower if there is one, and whichever is at it
// already. Each agent asks this of its own view. Two that write at once do no harm.
func Elect(reports []*member.Report) member.Name {
	candidates := slices.DeleteFunc(slices.Clone(reports), func(r *member.Report) bool { return !fit(r) })
	if len(candidates) == 0 {
		return ""
	}
	rank := func(r *member.Report) (rank int) {
		if r.Leads() {
			rank += 2
		}
		if r.Backup == nil {
			rank++
		}
		return rank
	}
	return slices.MinFunc(candidates, func(a, b *member.Report) int {
		if rank(a) != rank(b) {
			return rank(a) - rank(b)
		}
		return a.Name.Compare(b.Name)
	}).Name
}

// fit lets a writer keep its place through a stumble, such as an election, which must not end a long snapshot.
func fit(r *member.Report) bool {
	return r != nil && r.BacksUp && (r.Healthy() || r.Backup != nil && Stumbling(r))
}

// Stumbling reports whether the member's etcd runs, and is not healthy.
func Stumbling(r *member.Report) bool {
	return r.State == member.Isolated || r.State == member.CatchingUp
}
