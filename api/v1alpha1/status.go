package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The condition types. Ready, Reconciling and Stalled follow kstatus.
const (
	ConditionReady         = "Ready"
	ConditionReconciling   = "Reconciling"
	ConditionStalled       = "Stalled"
	ConditionQuorate       = "Quorate"
	ConditionZoneResilient = "ZoneResilient"
	// ConditionResponsive is false while a member is slow, or refuses connections.
	ConditionResponsive = "Responsive"
	// ConditionConnected is false while one member that runs cannot reach another.
	ConditionConnected = "Connected"
)

// Role is a member's part in raft.
type Role string

// The roles.
const (
	RoleLeader   Role = "leader"
	RoleFollower Role = "follower"
	RoleLearner  Role = "learner"
)

// EtcdClusterStatus is the cluster as last observed.
type EtcdClusterStatus struct {
	// ObservedGeneration is the generation of the spec that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// ClusterID is etcd's cluster ID, in hexadecimal.
	// +optional
	ClusterID string `json:"clusterID"`
	// Version is the oldest etcd release that a member runs.
	// +optional
	Version string `json:"version,omitempty"`
	// Leader is the name of the member that leads.
	// +optional
	Leader string `json:"leader,omitempty"`
	// Replicas is the number of voting members.
	// +optional
	Replicas int32 `json:"replicas"`
	// ReadyReplicas is the number of healthy voting members.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// FaultTolerance is how many more members can fail with quorum kept.
	// +optional
	FaultTolerance int32 `json:"faultTolerance"`
	// NodeTolerance is how many machines can fail, whichever they are, with quorum kept.
	// +optional
	NodeTolerance int32 `json:"nodeTolerance"`
	// FatalZones are the zones whose loss would cost quorum now.
	// +optional
	FatalZones []string `json:"fatalZones,omitempty"`
	// Adopting is true while members of this cluster are in the member list of one that it adopts.
	// +optional
	Adopting bool `json:"adopting,omitempty"`
	// DeletesData is true while deleting the EtcdCluster may delete its claims and CAs. Kubernetes only.
	// +optional
	DeletesData bool `json:"deletesData,omitempty"`
	// PlaintextClients counts the addresses from which clients have lately come without TLS, while tls.client is Optional.
	// +optional
	PlaintextClients *int32 `json:"plaintextClients,omitempty"`
	// Selector selects the members' pods, for autoscalers. Kubernetes only.
	// +optional
	Selector string `json:"selector,omitempty"`
	// OperatorLease is the Lease, as NAMESPACE/NAME, of the operator that keeps this status. The status
	// is current only while that Lease is being renewed. Kubernetes only.
	// +optional
	OperatorLease string `json:"operatorLease,omitempty"`
	// Members has one entry for each member, and for each home that is about to become one.
	// +optional
	// +listType=map
	// +listMapKey=name
	Members []MemberStatus `json:"members"`
	// Conditions are Ready, Reconciling, Stalled, Quorate, ZoneResilient, SpaceAvailable, CertificatesCurrent,
	// Responsive, Connected and, with backups on, BackedUp and BackupVerified.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Warnings are about a spec that is legal and unwise, about agents too old for it, and about what was found in etcd.
	// +optional
	// +listType=atomic
	Warnings []Warning `json:"warnings,omitempty"`

	BackupsStatus `json:",inline"`
	SitesStatus   `json:",inline"`
}

// MemberStatus is one member as last observed.
type MemberStatus struct {
	// Name is never used twice in one cluster, except by a dedicated host that joins again.
	Name string `json:"name"`
	// ID is etcd's member ID, in hexadecimal. It is empty until the member has joined.
	// +optional
	ID string `json:"id"`
	// Zone is where the member runs.
	// +optional
	Zone string `json:"zone"`
	// Node is the machine that the member runs on.
	// +optional
	Node string `json:"node,omitempty"`
	// Role is leader, follower or learner. It is empty until the member has joined.
	// +optional
	Role Role `json:"role"`
	// State is Waiting, Starting, Bootstrapping, CatchingUp, Serving, Isolated, Draining, Maintenance,
	// Failed, Removed, Stopped or Unreachable.
	State string `json:"state"`
	// Detail says what is the matter, in etcd's own words where it has any.
	// +optional
	Detail string `json:"detail,omitempty"`
	// Slow is set while the member is far slower than a quorum of the others.
	// +optional
	Slow *Slowness `json:"slow,omitempty"`
	// Unreached are the members whose raft port does not answer this one.
	// +optional
	Unreached []string `json:"unreached,omitempty"`
	// UpToDate is true if the member is known to run the current spec.
	// +optional
	UpToDate bool `json:"upToDate"`
	// Version is the etcd release that the member runs.
	// +optional
	Version string `json:"version,omitempty"`
	// StartedAt is when its etcd process started.
	// +optional
	StartedAt *metav1.MicroTime `json:"startedAt,omitempty"`
	// Alarms are etcd's active alarms, as this member sees them.
	// +optional
	Alarms []string `json:"alarms,omitempty"`
	// ClientURL reaches this one member.
	// +optional
	ClientURL string `json:"clientURL"`
	// ProbeURL is the base of /livez and /readyz.
	// +optional
	ProbeURL string `json:"probeURL"`
	// AgentPID is the agent's process ID. Not set on Kubernetes.
	// +optional
	AgentPID int `json:"agentPID,omitempty"`
	// EtcdPID is etcd's process ID. Not set on Kubernetes.
	// +optional
	EtcdPID int `json:"etcdPID,omitempty"`
	// DataDir holds all that the member stores. Not set on Kubernetes.
	// +optional
	DataDir string `json:"dataDir,omitempty"`
	// SetAsideBytes is the size of the old data that the member keeps; `quorate member set-aside` lists it.
	// +optional
	SetAsideBytes int64 `json:"setAsideBytes,omitempty"`
}

// Slowness is why a member counts as slow. The figures are those of when it was found to be.
type Slowness struct {
	// Cause is Syncs, RoundTrips or Applies.
	Cause string `json:"cause"`
	// Own is the time that the member takes.
	Own metav1.Duration `json:"own"`
	// Others is the time that a quorum of the others meets or beats.
	Others metav1.Duration `json:"others"`
	// Since is when it was found to be slow.
	Since metav1.Time `json:"since"`
	// Shed is true while it takes no clients for that reason.
	// +optional
	Shed bool `json:"shed,omitempty"`
}
