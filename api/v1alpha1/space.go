package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The conditions of upkeep.
const (
	ConditionSpaceAvailable      = "SpaceAvailable"
	ConditionCertificatesCurrent = "CertificatesCurrent"
)

// Compaction says how long old revisions are kept. A change restarts the members.
type Compaction struct {
	// Enabled is true by default. Turn it off only where a client compacts, as a kube-apiserver does unless told not to.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`
	// Keep is 1h by default, and at least 1s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,6}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('1s')",message="use 1s or more; to keep everything, set compaction.enabled to false"
	Keep *metav1.Duration `json:"keep,omitempty"`
}

// Defragmentation says when databases are shrunk. One that etcd refuses to write to is repaired regardless.
type Defragmentation struct {
	// Enabled is true by default.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`
	// MinFree is the least that is worth freeing, 100Mi by default. It must also be a third of the database.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1048576 && self <= 1125899906842624 : self.matches('^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$') && isQuantity(self) && !quantity(self).isLessThan(quantity('1Mi')) && !quantity(self).isGreaterThan(quantity('1Pi'))",message="use a size from 1Mi to 1Pi, such as 4Gi; a lower-case m means thousandths of a byte"
	MinFree *resource.Quantity `json:"minFree,omitempty"`
	// Window is when one may begin, in UTC, such as 02:00-04:00 or "Sat,Sun 23:00-01:00". By default it is any time.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^(((Mon|Tue|Wed|Thu|Fri|Sat|Sun)(,(Mon|Tue|Wed|Thu|Fri|Sat|Sun))* )?([01]?[0-9]|2[0-3]):[0-5][0-9]-([01]?[0-9]|2[0-3]):[0-5][0-9])?$')",message="write it in UTC as 02:00-04:00, or with days as Sat,Sun 02:00-04:00"
	Window string `json:"window,omitempty"`
}
