package backups

import (
	"os"
	"slices"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

// copyDir holds a standby's copy.
const copyDir = "standby"

// Follow starts keeping a standby's copy, or stops, and then deletes the copy unless it is to be kept. Calls must not overlap.
func (d *Duty) Follow(standby lifecycle.StandbyDuty) {
	if ended := d.follow(standby.Following, standby.OwnData); !standby.KeepCopy {
		if ended != nil {
			<-ended
		}
		_ = os.RemoveAll(d.path(copyDir))
	}
}

// follow returns the end of the worker before, if there was one.
func (d *Duty) follow(duty *member.Following, ownData bool) (ended <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if current := d.following; current != nil {
		before := current.work.Task.Following
		if duty == before {
			return nil
		}
		// A new worker would first read the whole copy, and a promotion cannot wait for that.
		if duty != nil && slices.Equal(duty.Stores, before.Stores) && duty.Token == before.Token && len(current.tasks) < maxTasks {
			current.work.Task.Following = duty
			current.tasks <- member.Task{Following: duty}
			return nil
		}
		current.stop(job.ErrAborted)
		d.following, d.standby, d.followed = nil, nil, current.ended
		d.announce()
	}
	if duty != nil && d.ctx.Err() == nil {
		work := job.Job{Copy: d.path(copyDir, "db"), Task: member.Task{Following: duty}}
		if ownData {
			work.Database = d.database
		}
		d.following, d.standby = d.start(work, d.followed), &member.StandbyReport{}
		d.announce()
	}
	return d.followed
}
