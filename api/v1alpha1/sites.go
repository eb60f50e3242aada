package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The condition types of a standby. No other cluster has them.
const (
	// ConditionPromotable is true while most members have a sound copy, and the clients' CA and passwords are at hand.
	ConditionPromotable = "Promotable"
	// ConditionPrimaryHeard is false while the primary has stopped writing to the stores, or none can be read.
	ConditionPrimaryHeard = "PrimaryHeard"
)

// SiteSettings is the part of a spec that pairs a cluster with one at another site.
type SiteSettings struct {
	// Standby has a new cluster follow a primary's backups, and serve no client. It never makes a standby of a cluster
	// that exists, and taking it away promotes none: only Switchover does either.
	// +optional
	Standby *Standby `json:"standby,omitempty"`

	// Switchover demotes or promotes the cluster, once for each ID.
	// +optional
	Switchover *Switchover `json:"switchover,omitempty"`
}

// Standby says how a cluster follows whenever it is a standby. It reads every store of spec.backup, and writes to
// none until it is promoted.
type Standby struct {
	// From is a further store to follow.
	// +optional
	From *Store `json:"from,omitempty"`

	// Delay keeps the copies that far behind the primary, so that a mistake made there can be escaped. A promotion
	// catches up, unless it names a point. It must be less than the stores' retention.age.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')",message="use a time such as 1h"
	Delay *metav1.Duration `json:"delay,omitempty"`
}

// SwitchoverAction is what a Switchover does.
// +kubebuilder:validation:Enum=Demote;Promote;Failover
type SwitchoverAction string

// The actions.
const (
	ActionDemote   SwitchoverAction = "Demote"
	ActionPromote  SwitchoverAction = "Promote"
	ActionFailover SwitchoverAction = "Failover"
)

// Switchover is a request to change which site serves.
//
// +kubebuilder:validation:XValidation:rule="has(self.token) == (self.action == 'Promote')",message="Promote needs the token of a demotion, and no other action takes one; without one, only Failover promotes",fieldPath=".token"
// +kubebuilder:validation:XValidation:rule="has(self.epoch) == (self.action == 'Failover')",message="Failover needs the epoch that it replaces, which is status.standby.epoch, and no other action takes one",fieldPath=".epoch"
// +kubebuilder:validation:XValidation:rule="self.action == 'Failover' || !has(self.revision) && !has(self.time)",message="only Failover takes a revision or a time",fieldPath=".action"
// +kubebuilder:validation:XValidation:rule="self.action == 'Demote' || !has(self.store)",message="only Demote takes a store",fieldPath=".store"
type Switchover struct {
	// ID names this request. One that has been carried out or refused is never tried again.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.:]*$`
	ID string `json:"id"`

	// Action is Demote, which stops a primary and leaves a token in status.standby.token; Promote, which starts a
	// standby at that token's point and loses nothing; or Failover, which needs no primary and may lose writes.
	Action SwitchoverAction `json:"action"`

	// Token is that of the demotion. Given to the cluster that was demoted, it calls the demotion off.
	// +optional
	// +kubebuilder:validation:MaxLength=200
	// +kubebuilder:validation:Pattern=`^demoted(\.[0-9a-z]+){5}$`
	Token string `json:"token,omitempty"`

	// Store is the one that decides between a promotion and a call-off: first or second. By default it is the first
	// that can.
	// +optional
	// +kubebuilder:validation:Enum=first;second
	Store string `json:"store,omitempty"`

	// Epoch is the one that a failover replaces. The request is refused if the primary has come to another.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Epoch *int64 `json:"epoch,omitempty"`

	RestorePoint `json:",inline"`
}

// SitesStatus is the part of a status that tells of standbys and switchovers.
type SitesStatus struct {
	// Standby is set while the cluster is one.
	// +optional
	Standby *StandbyStatus `json:"standby,omitempty"`

	// Switchover is the outcome of the last request, unless a restore has come since.
	// +optional
	Switchover *RestoreStatus `json:"switchover,omitempty"`

	// PendingSwitchover is the ID of a request that has been neither carried out nor refused.
	// +optional
	PendingSwitchover string `json:"pendingSwitchover,omitempty"`
}

// StandbyStatus is that of the copy which has come furthest.
type StandbyStatus struct {
	// Token is that of the demotion by which the cluster became a standby.
	// +optional
	Token string `json:"token,omitempty"`

	// Copies counts the members that have one.
	Copies int32 `json:"copies"`

	// Epoch is the primary's.
	Epoch int64 `json:"epoch"`

	// Revision is the last one in the copy.
	// +optional
	Revision int64 `json:"revision,omitempty"`

	// LagRevisions is how many more the stores have.
	// +optional
	LagRevisions int64 `json:"lagRevisions,omitempty"`

	// LagSeconds is the age of the first of those or, if the primary is not heard, the time since it was.
	// +optional
	LagSeconds int64 `json:"lagSeconds,omitempty"`

	// Primary is Active, Idle, Silent, Demoted or Unknown.
	Primary string `json:"primary"`

	// HeardTime is when the primary last wrote to a store. It is set while Primary is Silent or Unknown.
	// +optional
	HeardTime *metav1.Time `json:"heardTime,omitempty"`

	// ProvenRevision is the last one at which the copy had the hash that the primary recorded.
	// +optional
	ProvenRevision int64 `json:"provenRevision,omitempty"`

	// ProvenTime is when that was found.
	// +optional
	ProvenTime *metav1.Time `json:"provenTime,omitempty"`

	// Unread says why a store cannot be read.
	// +optional
	Unread string `json:"unread,omitempty"`
}
