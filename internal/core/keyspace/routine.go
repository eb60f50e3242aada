package keyspace

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

const (
	// A database is added up this often for metrics, and while it is full.
	metricsPause = 5 * time.Minute
	fullPause    = time.Minute
)

// TallyPause says how long a member leaves between two tallies of its database, if it is to make any. The leader
// leaves them to the others, and a defragmentation would have to wait for one.
func TallyPause(r *member.Report, template member.Template) (_ time.Duration, wanted bool) {
	others := slices.ContainsFunc(r.Members, func(peer member.Peer) bool { return !peer.Learner && peer.ID != r.ID })
	switch {
	case r.Leads() && others || r.Defragmenting:
		return 0, false
	case slices.Contains(r.Alarms, member.AlarmNoSpace):
		return fullPause, true
	}
	return metricsPause, template.PrefixMetrics > 0
}

// Largest lists the prefixes of a tree with the most bytes. A parent comes before its children.
func Largest(root member.Holding, limit int) []member.Holding {
	all := slices.Clone(root.Children)
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Children...)
		all[i].Children = nil
	}
	slices.SortStableFunc(all, func(a, b member.Holding) int { return cmp.Compare(b.Bytes(), a.Bytes()) })
	return all[:min(len(all), limit)]
}
