package member

import "time"

// Following is what a member of a standby does in place of running etcd.
type Following struct {
	Stores []Place       `json:"stores,omitempty" needs:"Sites"`
	Delay  time.Duration `json:"delay,omitempty" needs:"Sites"`
	// Token and Epoch are those of the standby's record. They have had data only if Demoted is set.
	Token   Token `json:"token,omitempty" needs:"Sites"`
	Epoch   Epoch `json:"epoch,omitzero" needs:"Sites"`
	Demoted bool  `json:"demoted,omitempty" needs:"Sites"`
	// Aim has the copy brought to a point, and held there.
	Aim Aim `json:"aim,omitzero" needs:"Sites"`
}

// Digest is empty for nil.
func (f *Following) Digest() Digest {
	if f == nil {
		return ""
	}
	return digestOf(*f)
}

// Outdates reports whether a task is left over from a promotion that the site has since been demoted from.
func (f *Following) Outdates(task Task) bool {
	return task.Kind == TaskInstall && task.Epoch.Number <= f.Epoch.Number
}

// Aim is the point at which a standby is to be promoted.
type Aim struct {
	Request string `json:"request,omitempty" needs:"Sites"`
	// Token is empty in a failover, which replaces the epoch of that number, at a point that is by default the latest.
	Token DemotionToken `json:"token,omitempty" needs:"Sites"`
	Epoch int64         `json:"epoch,omitempty" needs:"Sites"`
	To    Point         `json:"to,omitzero" needs:"Sites"`
}

// FollowOrder makes a member part of a standby. With no Following it ends that, and the member's copy is deleted.
type FollowOrder struct {
	Following *Following `json:"following,omitempty" needs:"Sites"`
}

// Promotion is how an epoch began on a standby.
type Promotion struct {
	Aim Aim `json:"aim,omitzero" needs:"Sites"`
	// Content is that of each voter's copy.
	Content Digest `json:"content,omitempty" needs:"Sites"`
	Voters  Peers  `json:"voters,omitempty" needs:"Sites"`
}

// The tasks of switchovers.
const (
	TaskCheckDemotion TaskKind = "CheckDemotion" // find the stores in which a demotion could be completed, and called off
	TaskHandOver      TaskKind = "HandOver"      // store what only a demoted member's database has, and make the token
	TaskKeepUnsent    TaskKind = "KeepUnsent"    // store the changes that only a fenced member's database has
	TaskClaim         TaskKind = "Claim"         // win the right to follow an epoch, and fence that
	TaskInstall       TaskKind = "Install"       // turn a standby's copy into a voter's data, for a grant to start
)

// SiteResult is what those tasks find or make.
type SiteResult struct {
	Stores   []StoreName   `json:"stores,omitempty"`
	Handover DemotionToken `json:"handover,omitempty"`
	// Claimed is the token of the epoch that has won.
	Claimed Token `json:"claimed,omitempty"`
}

// SiteNotes is a member's part in a standby or a demotion.
type SiteNotes struct {
	Demoted *Demoted `json:"demoted,omitempty"`
	// Following identifies what the member was last told to follow.
	Following Digest `json:"following,omitempty"`
}

// Pulse is what a standby can tell of the primary.
type Pulse string

// The pulses.
const (
	PulseActive  Pulse = "Active"  // its keys have lately changed
	PulseIdle    Pulse = "Idle"    // it shows that it is alive, and its keys have not changed
	PulseSilent  Pulse = "Silent"  // it has stopped writing to the stores
	PulseDemoted Pulse = "Demoted" // it has stored its last changes
	PulseUnknown Pulse = "Unknown" // no store can be read, or none has its backups
)

// The reasons that only a standby has.
const (
	StandbyNoBackups BackupReason = "NoBackups"
	StandbyDiverged  BackupReason = "Diverged"
)

// StandbyReport is the account of one member's copy.
type StandbyReport struct {
	Problem BackupProblem `json:"problem,omitzero"`
	// Unread says why some store cannot be read.
	Unread string `json:"unread,omitempty"`
	// HasCopy is set once there is a database, which has reached Copy. Building is set while another is made.
	HasCopy  bool  `json:"hasCopy,omitempty"`
	Building bool  `json:"building,omitempty"`
	Copy     Point `json:"copy,omitzero"`
	// Renewing is set if the copy is sound, and the other is made only for a change of users or of the version.
	Renewing bool `json:"renewing,omitempty"`
	// Resting is set while the stores have nothing later than the member's own epoch.
	Resting bool `json:"resting,omitempty"`
	// Epoch and Latest are what a failover would replace, and begin with.
	Epoch  int64 `json:"epoch,omitempty"`
	Latest Point `json:"latest,omitzero"`
	// BehindSince is when the first change was stored that the copy lacks.
	BehindSince time.Time     `json:"behindSince,omitzero"`
	Delay       time.Duration `json:"delay,omitempty"`
	Pulse       Pulse         `json:"pulse,omitempty"`
	HeardAt     time.Time     `json:"heardAt,omitzero"`
	// Minor is that of the primary's etcd.
	Minor int `json:"minor,omitempty"`
	// Proven is the last revision at which the copy had the primary's hash, and when that was found.
	Proven Point `json:"proven,omitzero"`
	// HasCredentials is set if the stores have the clients' CA and passwords. They are in Inheritance unless the member
	// has the same already.
	HasCredentials bool    `json:"hasCredentials,omitempty"`
	Inheritance    Sealed  `json:"inheritance,omitzero"`
	Reached        Reached `json:"reached,omitzero"`
}

// Reached is what has come of an Aim. With neither Content nor Error, it is still under way.
type Reached struct {
	Request string `json:"request,omitempty"`
	Point   Point  `json:"point,omitzero"`
	// Content is equal for copies that can be voters of one cluster.
	Content Digest    `json:"content,omitempty"`
	At      time.Time `json:"at,omitzero"`
	Waits   string    `json:"waits,omitempty"`
	Error   string    `json:"error,omitempty"`
}

// Lag is how far the copy may be behind the primary. Of a silent one, that is all the time since it was heard.
func (r *StandbyReport) Lag(now time.Time) (revisions int64, behind time.Duration) {
	if !r.BehindSince.IsZero() {
		behind = now.Sub(r.BehindSince)
	}
	if (r.Pulse == PulseSilent || r.Pulse == PulseUnknown) && !r.HeardAt.IsZero() {
		behind = max(behind, now.Sub(r.HeardAt))
	}
	if r.HasCopy {
		revisions = max(0, r.Latest.Revision-r.Copy.Revision)
	}
	return revisions, max(0, behind)
}

func (r *StandbyReport) withoutFigures() *StandbyReport {
	if r == nil {
		return nil
	}
	news := *r
	news.Copy, news.Latest, news.BehindSince, news.HeardAt = Point{}, Point{}, time.Time{}, time.Time{}
	return &news
}
