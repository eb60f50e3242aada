package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// EtcdCluster is an etcd cluster that Quorate runs.
//
// +kubebuilder:object:root=true
type EtcdCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is the cluster that is wanted. Every field is optional.
	// +optional
	Spec EtcdClusterSpec `json:"spec,omitzero"`
	// Status is the cluster as last observed.
	// +optional
	Status EtcdClusterStatus `json:"status,omitzero"`
}

// EtcdClusterSpec is the cluster that is wanted.
type EtcdClusterSpec struct {
	// Replicas is the number of voting members: 1, 3, 5 or 7. 0 stops them all and keeps their data.
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
	// Version is the etcd release, such as 3.7.4, from the 3.5, 3.6 or 3.7 line.
	// +optional
	Version string `json:"version,omitempty"`
	// Paused stops Quorate from changing the cluster. Members go on serving, and restart if they crash.
	// +optional
	Paused *bool `json:"paused,omitempty"`
	// RestartedAt restarts every member, in the safe order, whenever its value changes.
	// +optional
	RestartedAt string `json:"restartedAt,omitempty"`
	// Etcd configures etcd itself.
	// +optional
	Etcd EtcdSettings `json:"etcd,omitzero"`
	// TLS says how clients connect. Peers and agents always use mutual TLS.
	// +optional
	TLS TLS `json:"tls,omitzero"`
	// Placement says in which zones members run.
	// +optional
	Placement Placement `json:"placement,omitzero"`
	// Healing says when a member that stays down is replaced.
	// +optional
	Healing Healing `json:"healing,omitzero"`
	// DrainDelay is how long a leaving member goes on serving after it turns unready, so that load
	// balancers notice. It is 0s on hosts, and on Kubernetes long enough for a Service. At most 2m.
	// +optional
	DrainDelay *metav1.Duration `json:"drainDelay,omitempty"`
	// Storage is each member's volume. Kubernetes only.
	// +optional
	Storage Storage `json:"storage,omitzero"`
	// Resources are each member's CPU and memory. Kubernetes only.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
}

// EtcdSettings configures etcd itself.
type EtcdSettings struct {
	// Quota is the size at which the database refuses writes. etcd's default is 2Gi, and it advises at most 8Gi.
	// +optional
	Quota *resource.Quantity `json:"quota,omitempty"`
	// Flags are further etcd flags, by name, with or without the leading "--". Values are strings, numbers
	// or booleans. Flags that Quorate sets itself are refused.
	// +optional
	Flags map[string]FlagValue `json:"flags,omitempty"`
}

// ClientTLSMode says how clients connect.
type ClientTLSMode string

// The ways in which clients connect.
const (
	ClientTLSMutual   ClientTLSMode = "Mutual"
	ClientTLSDisabled ClientTLSMode = "Disabled"
)

// TLS says how clients connect.
type TLS struct {
	// Client is Mutual (the default), or Disabled for clients that cannot do TLS. Anyone who reaches the
	// client port can then read and write. It cannot be changed later.
	// +optional
	Client ClientTLSMode `json:"client,omitempty"`
}

// Placement says in which zones members run.
type Placement struct {
	// Zones are spread over evenly, and changing the list moves members. By default, members on
	// Kubernetes spread over the zones that the nodes have.
	// +optional
	Zones []string `json:"zones,omitempty"`
	// MajorityZone gets the extra member where zones cannot have equal shares. Of two zones, it is the
	// one whose loss costs quorum.
	// +optional
	MajorityZone string `json:"majorityZone,omitempty"`
	// LeaderZone is where the leader is kept, near its clients, while a member there is steadily healthy.
	// +optional
	LeaderZone string `json:"leaderZone,omitempty"`
}

// Healing says when a member that stays down is replaced. A wiped or corrupt disk is always replaced at once.
type Healing struct {
	// Enabled is true by default.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`
	// After is how long a member may be down, while the rest have quorum. 10m by default, and at least 10s.
	// +optional
	After *metav1.Duration `json:"after,omitempty"`
}

// Storage is each member's volume.
type Storage struct {
	// Size is 10Gi by default.
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`
	// ClassName is the StorageClass. By default it is the cluster's default class.
	// +optional
	ClassName string `json:"className,omitempty"`
}
