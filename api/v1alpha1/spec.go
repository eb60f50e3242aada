package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// EtcdCluster is an etcd cluster that Quorate runs.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=etcd,categories=quorate
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.adopt) || has(oldSelf.spec.adopt) || !has(oldSelf.status.clusterID) || size(oldSelf.status.clusterID) == 0 || has(oldSelf.status.adopting)",fieldPath=".spec.adopt",message="only a new cluster can adopt another; use another name"
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Healthy",type=integer,JSONPath=`.status.readyReplicas`,description="Healthy voting members"
// +kubebuilder:printcolumn:name="Leader",type=string,JSONPath=`.status.leader`
// +kubebuilder:printcolumn:name="Tolerates",type=integer,JSONPath=`.status.faultTolerance`,description="How many more members can fail"
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="Backup",type=string,JSONPath=`.status.conditions[?(@.type=="BackedUp")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type EtcdCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is the cluster that is wanted. Every field is optional.
	// +optional
	// +kubebuilder:default={}
	Spec EtcdClusterSpec `json:"spec,omitzero"`
	// Status is the cluster as last observed.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status EtcdClusterStatus `json:"status,omitzero"`
}

// EtcdClusterList is a list of clusters.
//
// +kubebuilder:object:root=true
type EtcdClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []EtcdCluster `json:"items"`
}

// EtcdClusterSpec is the cluster that is wanted.
type EtcdClusterSpec struct {
	// Replicas is the number of voting members: 1, 3, 5 or 7. 0 stops them all and keeps their data.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:XValidation:rule="self in [0, 1, 3, 5, 7]",message="use 1, 3, 5 or 7, or 0 to stop the cluster; an even count tolerates no more failures than the odd one below it"
	Replicas *int32 `json:"replicas,omitempty"`
	// Version is the etcd release, such as 3.7.4, from the 3.5, 3.6 or 3.7 line. A change of minor
	// version goes one minor at a time, up or down.
	// +optional
	// +kubebuilder:default="3.7.4"
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self.matches('^v?3[.](5[.](1[1-9]|[2-9][0-9]|[1-9][0-9]{2,3})|[67][.](0|[1-9][0-9]{0,3}))$')",message="use a whole etcd release of the 3.5, 3.6 or 3.7 line, from 3.5.11 on, such as 3.7.4"
	Version string `json:"version,omitempty"`
	// Paused stops Quorate from changing the cluster. Members go on serving, and restart if they crash.
	// +optional
	Paused *bool `json:"paused,omitempty"`
	// RestartedAt restarts every member, in the safe order, whenever it gets a new value.
	// +optional
	RestartedAt string `json:"restartedAt,omitempty"`
	// Etcd configures etcd itself.
	// +optional
	Etcd EtcdSettings `json:"etcd,omitzero"`
	// TLS says how clients connect. Peers and agents always use mutual TLS.
	// +optional
	// +kubebuilder:default={}
	TLS TLS `json:"tls,omitzero"`
	// Placement says in which zones members run.
	// +optional
	Placement Placement `json:"placement,omitzero"`
	// Healing says when a member that stays down or slow is replaced.
	// +optional
	Healing Healing `json:"healing,omitzero"`
	// DrainDelay is how long a leaving member goes on serving after it turns unready, so that load
	// balancers notice. It is 0s on hosts, and on Kubernetes long enough for a Service. At most 2m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) <= duration('2m')",message="use a time from 0s to 2m"
	DrainDelay *metav1.Duration `json:"drainDelay,omitempty"`

	UpkeepSettings     `json:",inline"`
	BackupSettings     `json:",inline"`
	SiteSettings       `json:",inline"`
	KubernetesSettings `json:",inline"`
	HostSettings       `json:",inline"`
}

// EtcdSettings configures etcd itself.
type EtcdSettings struct {
	// Quota is the size at which the database refuses writes. etcd's default is 2Gi, and it advises at most 8Gi.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1048576 && self <= 1125899906842624 : self.matches('^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$') && isQuantity(self) && !quantity(self).isLessThan(quantity('1Mi')) && !quantity(self).isGreaterThan(quantity('1Pi'))",message="use a size from 1Mi to 1Pi, such as 4Gi; a lower-case m means thousandths of a byte"
	Quota *resource.Quantity `json:"quota,omitempty"`
	// Flags are further etcd flags, each named as snapshot-count, --snapshot-count or ETCD_SNAPSHOT_COUNT. Values are
	// strings, numbers, booleans or lists, and an empty one sets nothing. Flags that Quorate sets itself are refused.
	// +optional
	// +kubebuilder:validation:MaxProperties=100
	Flags map[string]FlagValue `json:"flags,omitempty"`
	// Listeners is Shared (the default) or Split, which gives gRPC a faster listener of its own behind the same
	// port. Split does not suit an HTTP client that offers only h2, nor a gRPC client that also offers http/1.1.
	// With no TLS it changes nothing.
	// +optional
	Listeners Listeners `json:"listeners,omitempty"`
	// PrefixMetrics is how many of the largest prefixes of keys get metrics of their own, with the prefix as a label.
	// By default none do, since whoever reads metrics would see those names.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=200
	PrefixMetrics int32 `json:"prefixMetrics,omitempty"`
}

const maxPrefixMetrics = 200

// Listeners says whether gRPC and HTTP share one of etcd's listeners.
// +kubebuilder:validation:Enum=Shared;Split
type Listeners string

// The choices.
const (
	ListenersShared Listeners = "Shared"
	ListenersSplit  Listeners = "Split"
)

// ClientTLSMode says how clients connect.
type ClientTLSMode string

// The ways in which clients connect.
const (
	ClientTLSMutual   ClientTLSMode = "Mutual"
	ClientTLSOptional ClientTLSMode = "Optional"
	ClientTLSDisabled ClientTLSMode = "Disabled"
)

// TLS says how clients connect.
//
// +kubebuilder:validation:XValidation:rule="!has(self.issuer) || !has(self.ca) || size(self.ca) == 0",message="tls.ca names the CA already; keep one of them",fieldPath=".issuer"
type TLS struct {
	// Client is Mutual (the default), or Disabled for clients that cannot do TLS. Anyone who reaches the
	// client port can then read and write. A running cluster goes from one to the other by way of Optional, which takes both.
	// +optional
	// +kubebuilder:default=Mutual
	// +kubebuilder:validation:Enum=Mutual;Optional;Disabled
	// +kubebuilder:validation:XValidation:rule="self == oldSelf || self == 'Optional' || oldSelf == 'Optional'",message="changing it at once would cut off every client; set it to Optional first, and move the clients"
	Client ClientTLSMode `json:"client,omitempty"`
	// CA names a Secret or, on hosts, a directory, whose tls.crt and tls.key are the CA for clients' and
	// servers' certificates. By default Quorate makes one. Another CA is brought in by a rotation.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	CA string `json:"ca,omitempty"`
	// Issuer has cert-manager issue that CA, as an intermediate. Kubernetes only.
	// +optional
	Issuer *Issuer `json:"issuer,omitempty"`
	// ExtraNames are further DNS names and IP addresses for the members' certificates. Those of hosts,
	// Services and load balancers are always there.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.all(name, name.matches('^[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*$') || name.matches('^([*][.])?[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'))",message="use lower-case DNS names or IP addresses, with no scheme or port"
	ExtraNames []string `json:"extraNames,omitempty"`
}

// TakesPlaintext reports whether clients may come without TLS.
func (t *TLS) TakesPlaintext() bool {
	return t.Client == ClientTLSDisabled || t.Client == ClientTLSOptional
}

// Placement says in which zones members run.
//
// +kubebuilder:validation:XValidation:rule="!has(self.majorityZone) || size(self.majorityZone) == 0 || has(self.zones) && self.majorityZone in self.zones",message="use one of placement.zones",fieldPath=".majorityZone"
// +kubebuilder:validation:XValidation:rule="!has(self.leaderZone) || size(self.leaderZone) == 0 || !has(self.zones) || size(self.zones) == 0 || self.leaderZone in self.zones",message="use one of placement.zones",fieldPath=".leaderZone"
type Placement struct {
	// Zones are spread over evenly, and changing the list moves members. By default, members on
	// Kubernetes spread over the zones that the nodes have.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self.all(zone, self.exists_one(other, other == zone))",message="list each zone once; majorityZone gives one the extra member"
	Zones []string `json:"zones,omitempty"`
	// MajorityZone gets the extra member where zones cannot have equal shares. Of two zones, it is the
	// one whose loss costs quorum.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	MajorityZone string `json:"majorityZone,omitempty"`
	// LeaderZone is where the leader is kept, near its clients, while a member there is steadily healthy.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	LeaderZone string `json:"leaderZone,omitempty"`
}

// Healing says when a member that stays down or slow is replaced. A wiped or corrupt disk is always replaced at once.
type Healing struct {
	// Enabled is true by default.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`
	// After is how long a member may be down or slow, while the rest have quorum. 10m by default, and at least 10s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('10s')",message="use 10s or more; to turn healing off, set healing.enabled to false"
	After *metav1.Duration `json:"after,omitempty"`
	// SlowMembers is Act by default: a slow member hands off leadership, moves its clients away and, if healing is
	// enabled, is replaced. With Report it is only named. A change restarts the members, in the safe order.
	// +optional
	SlowMembers SlowMembers `json:"slowMembers,omitempty"`
}

// SlowMembers says what is done about a slow member.
// +kubebuilder:validation:Enum=Act;Report
type SlowMembers string

// The choices.
const (
	SlowMembersAct    SlowMembers = "Act"
	SlowMembersReport SlowMembers = "Report"
)

// UpkeepSettings is the part of a spec that is about routine work, users and adoption.
type UpkeepSettings struct {
	// Compaction says how long old revisions are kept.
	// +optional
	Compaction Compaction `json:"compaction,omitzero"`
	// Defragmentation says when databases are shrunk.
	// +optional
	Defragmentation Defragmentation `json:"defragmentation,omitzero"`
	// Auth declares etcd's users.
	// +optional
	Auth Auth `json:"auth,omitzero"`
	// Secrets are further Secrets with users' credentials, renewed like the others and deleted when taken off the
	// list. On hosts, `quorate credentials` writes them as directories.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Secrets []ClientSecret `json:"secrets,omitempty"`
	// Adopt makes a new cluster take over one that runs already, by joining it and retiring its members.
	// +optional
	Adopt *Adopt `json:"adopt,omitempty"`
}

// Issuer names an issuer of cert-manager.
type Issuer struct {
	// Name is the issuer's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Kind is Issuer by default.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind,omitempty"`
	// Group is cert-manager.io by default.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Group string `json:"group,omitempty"`
}
