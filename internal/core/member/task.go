package member

// Restore asks for a new epoch from a backup or, in a recovery, from whatever is newest.
type Restore struct {
	// ID makes the request count once.
	ID      string `json:"id"`
	Recover bool   `json:"recover,omitempty"`
	// From has no URL in a recovery with no backups.
	From Place `json:"from,omitzero"`
	To   Point `json:"to,omitzero"`
	// As is what a new cluster is to the backups that are in its place already. ID then names the request.
	As Descent `json:"as,omitempty" needs:"Ancestry"`
	// Disk names what a recovery is to use, however old: a member, or MEMBER/NAME for data that it has set aside.
	Disk string `json:"disk,omitempty" needs:"Ancestry"`
	// Unchecked lets a file be a bare database, which has no checksum.
	Unchecked bool `json:"unchecked,omitempty" needs:"Ancestry"`
	// Credentials is empty for the default: a successor inherits them if it can, and a copy does not.
	Credentials Credentials `json:"credentials,omitempty" needs:"Ancestry"`
}

// Credentials says which CA and passwords the clients of a new cluster have.
type Credentials string

// The choices.
const (
	InheritCredentials Credentials = "Inherit"
	FreshCredentials   Credentials = "Fresh"
)

// TaskKind is what a task does.
type TaskKind string

// The kinds of task. None of them touches the member's data.
const (
	TaskSnapshot    TaskKind = "Snapshot"    // take one now; for the member that writes backups
	TaskList        TaskKind = "List"        // find the restorable ranges
	TaskVerify      TaskKind = "Verify"      // restore into scratch space, and compare hashes
	TaskRehearse    TaskKind = "Rehearse"    // do what Stage would, and throw the result away
	TaskStage       TaskKind = "Stage"       // prepare the data of a new epoch, for a grant to start
	TaskCheckFence  TaskKind = "CheckFence"  // see whether a successor has ended the cluster's epoch
	TaskLift        TaskKind = "Lift"        // take that back
	TaskRelease     TaskKind = "Release"     // let retention have the history that From names
	TaskCheckVacant TaskKind = "CheckVacant" // fail if the store holds a cluster's backups
)

// Task is work for a member's backup worker. Sending it again asks how it is going.
type Task struct {
	ID   string   `json:"id"`
	Kind TaskKind `json:"kind"`
	// Wait holds the answer for a while, unless the task is done.
	Wait bool `json:"wait,omitempty"`
	// Label marks a snapshot, so that a coordinator can see from any later report that it was taken.
	Label string `json:"label,omitempty"`
	// All has a verification check every object, besides those that it restores.
	All     bool    `json:"all,omitempty"`
	Restore Restore `json:"restore,omitzero"`

	// Template is what the cluster should run. Token and Epoch are its own, unless it is yet to be founded.
	Template Template `json:"template,omitzero"`
	Token    Token    `json:"token,omitempty"`
	Epoch    Epoch    `json:"epoch,omitzero"`
	// Floor is the highest revision that any member is known to have.
	Floor int64 `json:"floor,omitempty"`
	// BesideOlder has the writer keep to one directory where it safely can, since another member may know no branches.
	BesideOlder bool `json:"besideOlder,omitempty" needs:"Ancestry"`
	// Spare names the data on the member's disk to recover from, where that is not sound or has been set aside.
	Spare string `json:"spare,omitempty" needs:"Ancestry"`
	// Inquiry is set for every task that looks at the keys.
	Inquiry *Inquiry `json:"inquiry,omitempty" needs:"Inquiries"`
	// Demotion, Promotion and Following are for the tasks of switchovers, and for a standby's worker.
	Demotion  Demotion   `json:"demotion,omitzero" needs:"Sites"`
	Promotion *Promotion `json:"promotion,omitempty" needs:"Sites"`
	Following *Following `json:"following,omitempty" needs:"Sites"`
}

// TaskState is how a task is going.
type TaskState struct {
	ID    string `json:"id"`
	Done  bool   `json:"done,omitempty"`
	Error string `json:"error,omitempty"`
	TaskResult
}

// TaskResult is what a task found or made.
type TaskResult struct {
	// Point is what was saved or restored, and Source the object or disk that holds most of it.
	Point  Point  `json:"point,omitzero"`
	Source string `json:"source,omitempty"`
	Keys   int    `json:"keys,omitempty"`
	Bytes  int64  `json:"bytes,omitempty"`
	// Hashed is the revision at which a verification matched a hash. That came from the live cluster just now if
	// HashedLive is set, and is otherwise the last one that was stored with the backups.
	Hashed     int64    `json:"hashed,omitempty"`
	HashedLive bool     `json:"hashedLive,omitempty"`
	Ranges     []Range  `json:"ranges,omitempty"`
	Branches   []Branch `json:"branches,omitempty"`
	// Foreign is set if Point lies outside the cluster's present history, so that their revisions cannot be compared.
	Foreign bool `json:"foreign,omitempty"`
	// EndedBy is as in a BackupReport.
	EndedBy int64 `json:"endedBy,omitempty"`
	// Notes are for whoever asked.
	Notes []string `json:"notes,omitempty"`
	Findings
	SiteResult

	// Token, Epoch and FirstRevision are those of the epoch that was staged.
	Token         Token `json:"token,omitempty"`
	Epoch         Epoch `json:"epoch,omitzero"`
	FirstRevision int64 `json:"firstRevision,omitempty"`
	// Inheritance is for the cluster's authority to take up before it is founded.
	Inheritance Sealed `json:"inheritance,omitzero"`
}
