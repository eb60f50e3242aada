package recorder

import (
	"strconv"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/core/member"
)

const (
	// settingsPause keeps a script that adds users one by one from causing a snapshot each. A small
	// database can afford them more often: the pause is a second for each settingsBytes, within limits.
	minSettingsPause = time.Second
	maxSettingsPause = 5 * time.Minute
	settingsBytes    = 1 << 20
	// reverifyAfter is the pace of scheduled verifications while they fail.
	reverifyAfter = 10 * time.Minute
)

// chainState is the newest chain. It is broken if the log has gone on beyond it, or its snapshot is gone.
type chainState struct {
	catalog.Chain
	found, broken bool
	// minor is the cluster's version now.
	minor int
	// sinceOwn is the age of this writer's last snapshot, by a clock that never jumps.
	sinceOwn time.Duration
}

// taken disregards a date in the future, which would put off every snapshot until then.
func (c chainState) taken(now time.Time) time.Time {
	if dated := c.Snapshot.Point().Time; !dated.After(now.Add(archive.ClockSlack)) {
		return dated
	}
	return now.Add(-c.sinceOwn)
}

// snapshotDue says why a snapshot should be taken now, if it should.
func snapshotDue(chain chainState, head archive.Head, settings string, policy member.Backup, now time.Time) string {
	taken := chain.taken(now)
	switch age := now.Sub(taken); {
	case !chain.found:
		return "there is none"
	case chain.broken:
		return "the log has a gap"
	case age >= policy.SnapshotEvery || age >= policy.SnapshotEvery/4 && passesSlot(chain.History, policy.SnapshotEvery, taken, now):
		return "it is time"
	case chain.Long():
		return "the log is long"
	case head.Verified.Error != "" && taken.Before(head.Verified.Time) && !now.Before(head.Verified.Time):
		return "the last verification failed"
	case chain.minor != 0 && chain.minor != head.Minor:
		return "etcd's version has changed"
	case settings != head.Settings && age >= min(max(time.Duration(chain.Snapshot.Size/settingsBytes)*time.Second, minSettingsPause), maxSettingsPause):
		return "users, roles or recipients have changed"
	}
	return ""
}

// passesSlot reports whether a cluster's own moment in each period lies between two times. Clusters that were given
// backups together would otherwise take their snapshots together for ever.
func passesSlot(history archive.History, period time.Duration, from, to time.Time) bool {
	lineage, err := strconv.ParseUint(history.Lineage, 16, 64)
	if err != nil {
		return false
	}
	phase := time.Duration(float64(lineage) / (1 << 48) * float64(period))
	return to.Add(-phase).Truncate(period).After(from.Add(-phase))
}

func verificationDue(chain chainState, head archive.Head, policy member.Backup, now time.Time) bool {
	every := policy.VerifyEvery
	if head.Verified.Error != "" {
		every = min(every, reverifyAfter)
	}
	return policy.VerifyEvery > 0 && chain.found && now.Sub(head.Verified.Time).Abs() >= every && now.Sub(head.Tried).Abs() >= every
}
