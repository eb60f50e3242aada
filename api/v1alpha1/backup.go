package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The condition types of backups. Each is there only where it has something to say.
const (
	ConditionBackedUp       = "BackedUp"
	ConditionBackupVerified = "BackupVerified"
	// ConditionSecondBackedUp is BackedUp for the second store.
	ConditionSecondBackedUp = "SecondBackedUp"
	// ConditionForked is there, and true, while the store holds a history that competes with the cluster's.
	ConditionForked = "Forked"
)

// BackupSettings is the part of a spec that saves and restores data.
//
// +kubebuilder:validation:XValidation:rule="!has(self.restore) || has(self.restore.url) || has(self.backup) || has(self.restore.recover) && self.restore.recover",message="there is no backup.url to restore from; give restore.url",fieldPath=".restore"
type BackupSettings struct {
	// Backup turns on snapshots and a continuous log of changes. A change restarts the members, in the safe order.
	// +optional
	Backup *Backup `json:"backup,omitempty"`
	// RestoreFrom gives a new cluster its data. It has no effect on a cluster that exists.
	// +optional
	RestoreFrom *RestoreFrom `json:"restoreFrom,omitempty"`
	// Restore replaces the data of a cluster that exists, once for each ID.
	// +optional
	Restore *Restore `json:"restore,omitempty"`
}

// StoreURL is s3://BUCKET/PATH, gs://BUCKET/PATH, azblob://CONTAINER/PATH or file:///PATH.
//
// +kubebuilder:validation:MaxLength=2048
// +kubebuilder:validation:XValidation:rule="self.matches('^((s3|gs|azblob)://[a-z0-9][-a-z0-9._]*([/?].*)?|file:///[^?]+)$')",message="use s3://BUCKET/PATH, gs://BUCKET/PATH, azblob://CONTAINER/PATH or file:///PATH"
type StoreURL string

// Store is a place for backups.
type Store struct {
	// URL is the place. Each cluster needs one of its own.
	URL StoreURL `json:"url"`
	// SecretName is a Secret whose keys are the store's credentials, such as AWS_ACCESS_KEY_ID, and age.key.
	// With none, the pod's ambient credentials are used. Kubernetes only.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	SecretName string `json:"secretName,omitempty"`
	// SecretDir is a directory on every member that holds the same as files.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/`
	SecretDir string `json:"secretDir,omitempty"`
}

// Backup says where and how a cluster is backed up.
//
// +kubebuilder:validation:XValidation:rule="!has(self.second) || self.second.url != self.url",message="the second store needs a place of its own",fieldPath=".second.url"
type Backup struct {
	Store `json:",inline"`
	// Interval is how often changes are written, and so about the most that a disaster loses. 5s by
	// default, and from 1s to 1h.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('1s') && duration(self) <= duration('1h')",message="use a time from 1s to 1h"
	Interval *metav1.Duration `json:"interval,omitempty"`
	// SnapshotEvery is the longest time between two snapshots. 24h by default, and at least 1s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('1s')",message="use 1s or more, such as 24h"
	SnapshotEvery *metav1.Duration `json:"snapshotEvery,omitempty"`
	// VerifyEvery is how often a member restores the backups into scratch space. By default, never.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('1s')",message="use 1s or more, such as 24h"
	VerifyEvery *metav1.Duration `json:"verifyEvery,omitempty"`
	// Retention says what is deleted. The newest snapshot and its log never are.
	// +optional
	Retention BackupRetention `json:"retention,omitzero"`
	// Recipients are age public keys. With any, backups are encrypted, and a restore needs a private key in age.key.
	// +optional
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=2048
	// +kubebuilder:validation:items:Pattern=`^age1[0-9a-z]{58,}$`
	Recipients []string `json:"recipients,omitempty"`

	// Second is another store that gets the same backups, such as one in another region. One that is down holds up
	// neither the other nor any client, and a restore takes the better of the two.
	// +optional
	Second *SecondStore `json:"second,omitempty"`
}

// SecondStore has credentials and retention of its own.
type SecondStore struct {
	Store `json:",inline"`

	// Retention says what is deleted there. By default it is that of the first store.
	// +optional
	Retention BackupRetention `json:"retention,omitzero"`
}

// BackupRetention says how much is kept. Whichever limit is reached first counts.
type BackupRetention struct {
	// Age is how far back a restore can go. 168h, a week, by default.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('1s')",message="use 1s or more, such as 168h"
	Age *metav1.Duration `json:"age,omitempty"`
	// Count is the most snapshots to keep, each with the log that follows it. By default there is no limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Count *int32 `json:"count,omitempty"`
}

// RestorePoint is the latest point, unless one of its fields is set.
//
// +kubebuilder:validation:XValidation:rule="!has(self.revision) || !has(self.time)",message="give a revision or a time, not both"
type RestorePoint struct {
	// Revision is the last one to restore.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Revision *int64 `json:"revision,omitempty"`
	// Time restores every change that the log had seen by then, such as 2026-03-01T09:30:00Z.
	// +optional
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Format=date-time
	Time string `json:"time,omitempty"`
}

// RestoreFrom is where a new cluster gets its data. The URL may also name one history of a store, or a file from
// `etcdctl snapshot save`.
type RestoreFrom struct {
	Store        `json:",inline"`
	RestorePoint `json:",inline"`
	// As says what the cluster is to the backups that backup.url holds already. With none, it is a copy, and is
	// not founded beside backups that are newer than its data.
	// +optional
	As *FoundingRequest `json:"as,omitempty"`
	// Credentials is Inherit for the clients' CA and passwords that encrypted backups hold, or Fresh for new ones.
	// By default a successor inherits them where the backups have them, and a copy gets new ones.
	// +optional
	Credentials RestoredCredentials `json:"credentials,omitempty"`
	// Unchecked lets the file be a bare database, which has no checksum.
	// +optional
	Unchecked bool `json:"unchecked,omitempty"`
}

// RestoredCredentials says which CA and passwords the clients of a new cluster have.
// +kubebuilder:validation:Enum=Inherit;Fresh
type RestoredCredentials string

// The choices.
const (
	InheritCredentials RestoredCredentials = "Inherit"
	FreshCredentials   RestoredCredentials = "Fresh"
)

// FoundingRequest counts once, so that a manifest which is applied again leaves no backups behind unasked.
type FoundingRequest struct {
	// ID names this request.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.:]*$`
	ID string `json:"id"`
	// Kind is Copy, which changes nothing for its source, or Successor, which takes its place and fences it.
	Kind FoundingKind `json:"kind"`
}

// FoundingKind is what a new cluster is to its source.
// +kubebuilder:validation:Enum=Copy;Successor
type FoundingKind string

// The kinds of founding.
const (
	FoundingCopy      FoundingKind = "Copy"
	FoundingSuccessor FoundingKind = "Successor"
)

// Restore replaces the data of a cluster that exists. The old data is set aside.
//
// +kubebuilder:validation:XValidation:rule="!has(self.recover) || !self.recover || !has(self.url) && !has(self.revision) && !has(self.time)",message="a recovery takes whatever is newest; give it no url, revision or time"
type Restore struct {
	// ID names this request. One that has been carried out or refused is never tried again.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.:]*$`
	ID string `json:"id"`
	// Recover starts from the newest of the surviving disks and the backup. It is refused while there is quorum.
	// +optional
	Recover bool `json:"recover,omitempty"`
	// URL is another store than backup.url, or a file from `etcdctl snapshot save`. It is read with the
	// secrets of backup, or else of restoreFrom.
	// +optional
	URL          StoreURL `json:"url,omitempty"`
	RestorePoint `json:",inline"`
	// Disk has a recovery use one database, however old: that of a member, or MEMBER/NAME for one that is set aside.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Disk string `json:"disk,omitempty"`
	// Unchecked lets the file be a bare database, which has no checksum.
	// +optional
	Unchecked bool `json:"unchecked,omitempty"`
}

// BackupsStatus is the part of a status that tells of backups and restores.
type BackupsStatus struct {
	// Epoch counts the restores and recoveries that the data has been through.
	// +optional
	Epoch int64 `json:"epoch,omitempty"`
	// Backup is set while a member writes backups.
	// +optional
	Backup *BackupStatus `json:"backup,omitempty"`
	// SecondBackup is the same for the second store.
	// +optional
	SecondBackup *BackupStatus `json:"secondBackup,omitempty"`

	// Restore is the outcome of the last restore or recovery.
	// +optional
	Restore *RestoreStatus `json:"restore,omitempty"`
	// PendingRestore is the ID of a request that has been neither carried out nor refused.
	// +optional
	PendingRestore string `json:"pendingRestore,omitempty"`
}

// BackupStatus is what the store holds.
type BackupStatus struct {
	// Member is the one that writes backups.
	Member string `json:"member"`
	// Revision is the last one that can be restored.
	// +optional
	Revision int64 `json:"revision,omitempty"`
	// Time is when Revision was backed up. It stands still while the cluster is idle.
	// +optional
	Time *metav1.Time `json:"time,omitempty"`
	// SnapshotTime is when the newest snapshot was taken.
	// +optional
	SnapshotTime *metav1.Time `json:"snapshotTime,omitempty"`
	// VerifiedTime is when the backups were last verified. The condition BackupVerified has the result.
	// +optional
	VerifiedTime *metav1.Time `json:"verifiedTime,omitempty"`
	// Gap says where the log last broke off, and why.
	// +optional
	Gap string `json:"gap,omitempty"`
	// UnstoredRevisions is how many cannot be restored yet. It is set once the store is over two intervals behind.
	// +optional
	UnstoredRevisions int64 `json:"unstoredRevisions,omitempty"`
	// UnstoredSeconds is how long ago the store last had every change.
	// +optional
	UnstoredSeconds int64 `json:"unstoredSeconds,omitempty"`
	// HasCredentials is set if the store has the clients' CA and passwords. Otherwise they must be kept elsewhere.
	// +optional
	HasCredentials bool `json:"hasCredentials,omitempty"`
	// Locked is set if the store refuses to delete what has expired.
	// +optional
	Locked bool `json:"locked,omitempty"`
}

// RestoreStatus is the outcome of a request.
type RestoreStatus struct {
	// ID is the request's. It is empty for restoreFrom.
	// +optional
	ID string `json:"id,omitempty"`
	// Refused is set if nothing was changed.
	// +optional
	Refused bool `json:"refused,omitempty"`
	// Message says what was restored, or why not.
	Message string `json:"message"`
}
