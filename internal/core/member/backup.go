package member

import "time"

// Place is a backup store, and what it takes to use it.
type Place struct {
	URL string `json:"url,omitempty"`
	// SecretDir holds credentials and keys, one to a file.
	SecretDir string `json:"secretDir,omitempty"`
}

// Backup says where and how a cluster is backed up.
type Backup struct {
	Place
	// Recipients are age public keys. With none, nothing is encrypted.
	Recipients    []string      `json:"recipients,omitempty"`
	Interval      time.Duration `json:"interval"`
	SnapshotEvery time.Duration `json:"snapshotEvery"`
	// VerifyEvery is zero for "only on demand".
	VerifyEvery time.Duration `json:"verifyEvery,omitempty"`
	KeepFor     time.Duration `json:"keepFor"`
	// KeepSnapshots is zero for "as many as KeepFor takes".
	KeepSnapshots int `json:"keepSnapshots,omitempty"`
	// Second gets the same backups, at a pace of its own.
	Second *SecondStore `json:"second,omitempty" needs:"Sites"`
}

// SecondStore is all that differs between a cluster's two stores.
type SecondStore struct {
	Place
	KeepFor       time.Duration `json:"keepFor"`
	KeepSnapshots int           `json:"keepSnapshots,omitempty"`
}

// StoreName tells a cluster's stores apart.
type StoreName string

// StoreNames are in the order of Stores.
var StoreNames = [...]StoreName{"first", "second"}

// Stores gives each store a policy that names no other. It is empty for nil.
func (b *Backup) Stores() []Backup {
	if b == nil {
		return nil
	} else if b.Second == nil {
		return []Backup{*b}
	}
	first := *b
	first.Second = nil
	second := first
	second.Place, second.KeepFor, second.KeepSnapshots = b.Second.Place, b.Second.KeepFor, b.Second.KeepSnapshots
	return []Backup{first, second}
}

// Places are those of Stores.
func (b *Backup) Places() (places []Place) {
	for _, store := range b.Stores() {
		places = append(places, store.Place)
	}
	return places
}

// Point is a moment in a cluster's history. The zero value asks for the latest.
type Point struct {
	Revision int64     `json:"revision,omitempty"`
	Time     time.Time `json:"time,omitzero"`
}

// Range is a stretch of history, to any revision of which a store can restore.
type Range struct {
	Epoch int64 `json:"epoch"`
	// History is its directory in the store.
	History   string `json:"history,omitempty"`
	From      Point  `json:"from"`
	To        Point  `json:"to"`
	Snapshots int    `json:"snapshots"`
	Bytes     int64  `json:"bytes"`
}

// Branch is one history in a store.
type Branch struct {
	// History and Parent are directories. Parent is empty if there is none, or it has gone.
	History string  `json:"history"`
	Parent  string  `json:"parent,omitempty"`
	Descent Descent `json:"descent,omitempty"`
	Left    int64   `json:"left,omitempty"`
	// Last is zero if it holds nothing.
	Last Point `json:"last,omitzero"`
	// Current marks the history that a restore of the latest point would use.
	Current  bool `json:"current,omitempty"`
	Released bool `json:"released,omitempty"`
}

// Verification is the result of restoring a backup into scratch space.
type Verification struct {
	Point
	Error string `json:"error,omitempty"`
}

// BackupProblem is why backups are not as they should be.
type BackupProblem struct {
	Reason  BackupReason `json:"reason"`
	Message string       `json:"message"`
}

// BackupReason is a stable token for a BackupProblem.
type BackupReason string

// The reasons.
const (
	BackupStoreFailing   BackupReason = "StoreFailing"
	BackupForeignStore   BackupReason = "ForeignStore"
	BackupSnapshotFailed BackupReason = "SnapshotFailed"
	BackupLogBroken      BackupReason = "LogBroken"
	BackupStalled        BackupReason = "WriterStalled"
	BackupFenced         BackupReason = "Fenced"
	BackupWorkerFailed   BackupReason = "WorkerFailed"
)

// BackupReport is the account of the one member that writes backups.
type BackupReport struct {
	Problem BackupProblem `json:"problem,omitzero"`
	// Latest is the last point that can be restored, and Snapshot that of the newest snapshot.
	Latest   Point `json:"latest,omitzero"`
	Snapshot Point `json:"snapshot,omitzero"`
	// Label is that of the last snapshot that was asked for with one, and Taking that of one under way.
	Label  string `json:"label,omitempty"`
	Taking string `json:"taking,omitempty"`
	// CurrentAt is when the store was last known to hold every change. It advances while the cluster is idle.
	CurrentAt time.Time `json:"currentAt,omitzero"`
	// Gap says where the log last broke off, and why.
	Gap      string       `json:"gap,omitempty"`
	Verified Verification `json:"verified,omitzero"`
	// Fork describes the histories in the store that compete with this one, until a person releases them.
	Fork string `json:"fork,omitempty"`
	// EndedBy is the number of the epoch that has fenced this one.
	EndedBy int64 `json:"endedBy,omitempty"`
	// HasCredentials is set while the store has the clients' present CA and passwords.
	HasCredentials bool `json:"hasCredentials,omitempty"`
	// Locked is set once the store has refused to delete what has expired.
	Locked bool `json:"locked,omitempty"`
}

func (b *BackupReport) withoutFigures() *BackupReport {
	if b == nil {
		return nil
	}
	news := *b
	news.Latest, news.CurrentAt = Point{}, time.Time{}
	return &news
}

// With returns a copy that has the problem, or nil for nil.
func (b *BackupReport) With(problem BackupProblem) *BackupReport {
	if b == nil {
		return nil
	}
	failing := *b
	failing.Problem = problem
	return &failing
}
