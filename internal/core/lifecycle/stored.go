package lifecycle

import (
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// The versions of Stored. The second is that of a standby's member. An earlier release refuses it, where it would
// otherwise serve data that has been handed over.
const (
	Format        = 1
	StandbyFormat = 2
)

// Stored is what an agent remembers of its disk. It is enough to restart etcd with no coordinator.
type Stored struct {
	Format int           `json:"format"`
	Disk   member.DiskID `json:"disk"`

	Grant     *member.Grant `json:"grant,omitempty"`
	GrantedAt time.Time     `json:"grantedAt,omitzero"`
	// Spent is set once a WAL was seen. Should that vanish, the grant is not used again.
	Spent bool `json:"spent,omitempty"`
	// Template is what to run, on hosts.
	Template *member.Template `json:"template,omitempty"`
	// Generation is the highest that an order carried, on hosts.
	Generation int64 `json:"generation,omitempty"`

	ClusterID member.ID    `json:"clusterID,omitempty"`
	ID        member.ID    `json:"id,omitempty"`
	Members   member.Peers `json:"members,omitempty"`
	// StoppedAt is when etcd last stopped in good order. Clients' back-off grows from then.
	StoppedAt time.Time `json:"stoppedAt,omitzero"`

	Maintenance *Maintenance `json:"maintenance,omitempty"`
	Parked      bool         `json:"parked,omitempty"`
	// Defragment is set while one is due, and Defragmented is the last that was tried.
	Defragment   *DueDefragmentation    `json:"defragment,omitempty"`
	Defragmented member.Defragmentation `json:"defragmented,omitzero"`
	// Slow outlasts the agent, so that an update hands a slow member neither clients nor leadership. KeptPace is set
	// once the disk has been seen to do so.
	Slow     member.Slowness `json:"slow,omitzero"`
	KeptPace bool            `json:"keptPace,omitempty"`

	// SupersededBy is a later epoch than the grant's. It keeps the data from being served.
	SupersededBy int64 `json:"supersededBy,omitempty"`
	// Demoted and Following keep it from being served too.
	Demoted   *member.Demoted   `json:"demoted,omitempty"`
	Following *member.Following `json:"following,omitempty"`
	// Former is the state of a disk whose data has vanished, for as long as that may yet be put back.
	Former *Stored `json:"former,omitempty"`
	// Damage keeps the data from ever being started again.
	Damage *Damage `json:"damage,omitempty"`
}

// Maintenance keeps the gate closed.
type Maintenance struct {
	// Until is zero for "until resumed".
	Until time.Time `json:"until,omitzero"`
}

// DueDefragmentation keeps the gate closed until the database has been defragmented.
type DueDefragmentation struct {
	Compact bool `json:"compact,omitempty"`
	// Until is when the member gives up waiting for its turn.
	Until time.Time `json:"until"`
}

// Damage is why the data is of no more use.
type Damage struct {
	Fault  member.Fault `json:"fault"`
	Detail string       `json:"detail"`
}

// InMaintenance reports whether the gate is to stay closed.
func (s Stored) InMaintenance(now time.Time) bool {
	return s.Maintenance != nil && (s.Maintenance.Until.IsZero() || now.Before(s.Maintenance.Until))
}

// KnownEpoch is the number of the latest epoch that the agent has heard of.
func (s Stored) KnownEpoch() int64 {
	if s.Grant == nil || s.Following != nil { // A standby's next epoch is decided in the stores.
		return 0
	}
	return max(s.Grant.Epoch.Number, s.SupersededBy)
}
