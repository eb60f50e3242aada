package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
)

// KubernetesSettings is the part of a spec that means nothing on hosts.
type KubernetesSettings struct {
	// Storage is each member's volume. Kubernetes only.
	// +optional
	// +kubebuilder:default={}
	Storage Storage `json:"storage,omitzero"`
	// Resources are each member's CPU and memory. With none given, a member requests 100m and 128Mi.
	// A change is applied with no restart where Kubernetes allows it. Kubernetes only.
	// +optional
	Resources Resources `json:"resources,omitzero"`
	// Image says where images come from. Kubernetes only.
	// +optional
	Image Image `json:"image,omitzero"`
	// Service is the Service that clients connect to, NAME-client. Kubernetes only.
	// +optional
	Service Service `json:"service,omitzero"`
	// SelfHosted keeps every member in the client Service, ready or not. Set it for a cluster that backs
	// the API server it runs on, which could not list a member again once all were unready. Kubernetes only.
	// +optional
	SelfHosted bool `json:"selfHosted,omitempty"`
	// ShareNodes lets members run on the same node, whose loss can then cost quorum. By default each
	// member needs a node of its own. Kubernetes only.
	// +optional
	ShareNodes bool `json:"shareNodes,omitempty"`
	// LeaveFirst lets a healthy member that is being replaced leave before its successor has a place, where that
	// needs its node. No vote is spare meanwhile. By default it stays until a node is added. Kubernetes only.
	// +optional
	LeaveFirst bool `json:"leaveFirst,omitempty"`
	// NetworkPolicy limits who reaches the members. Kubernetes only.
	// +optional
	NetworkPolicy NetworkPolicy `json:"networkPolicy,omitzero"`
	// PodTemplate is merged into each member's pod. A change restarts the members. Kubernetes only.
	// +optional
	PodTemplate PodTemplate `json:"podTemplate,omitzero"`
}

// Retention says what becomes of a cluster's data when its EtcdCluster is deleted.
type Retention string

// The kinds of retention.
const (
	RetentionRetain Retention = "Retain"
	RetentionDelete Retention = "Delete"
)

// Storage is each member's volume.
type Storage struct {
	// Size is 10Gi by default. A larger size expands volumes in place where their class allows it.
	// Otherwise, as for a smaller size, each member is replaced by one on a new volume.
	// +optional
	// +kubebuilder:default="10Gi"
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1048576 && self <= 1125899906842624 : self.matches('^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$') && isQuantity(self) && !quantity(self).isLessThan(quantity('1Mi')) && !quantity(self).isGreaterThan(quantity('1Pi'))",message="use a size from 1Mi to 1Pi, such as 4Gi; a lower-case m means thousandths of a byte"
	Size *resource.Quantity `json:"size,omitempty"`
	// ClassName is the StorageClass. By default it is the cluster's default class. A change replaces each
	// member by one on a new volume.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$`
	ClassName string `json:"className,omitempty"`
	// WhenDeleted is Retain (the default) or Delete. Retain keeps the claims, the CAs and the ledger when
	// the EtcdCluster is deleted, and one of the same name takes them up again.
	// +optional
	// +kubebuilder:validation:Enum=Retain;Delete
	WhenDeleted Retention `json:"whenDeleted,omitempty"`
}

// Resources are each member's CPU and memory.
type Resources struct {
	// Requests are what the scheduler reserves. One that is left out equals its limit.
	// +optional
	Requests Amounts `json:"requests,omitzero"`
	// Limits are the most that a member may use.
	// +optional
	Limits Amounts `json:"limits,omitzero"`
}

// Amounts are quantities of a node's resources.
type Amounts struct {
	// CPU is in cores, such as 2 or 500m.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$') && isQuantity(self)",message="use an amount such as 500m of CPU or 1Gi of memory"
	CPU *resource.Quantity `json:"cpu,omitempty"`
	// Memory is in bytes, such as 1Gi.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$') && isQuantity(self)",message="use an amount such as 500m of CPU or 1Gi of memory"
	Memory *resource.Quantity `json:"memory,omitempty"`
	// EphemeralStorage is the node's disk space, for logs and the agent's binary.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 : self.matches('^[0-9.]+([a-zA-Z]+|e[0-9]{1,2})?$') && isQuantity(self)",message="use an amount such as 500m of CPU or 1Gi of memory"
	EphemeralStorage *resource.Quantity `json:"ephemeral-storage,omitempty"`
}

// List returns the amounts that are set, or nil if none is.
func (a Amounts) List() corev1.ResourceList {
	if a == (Amounts{}) {
		return nil
	}
	list := corev1.ResourceList{}
	for name, amount := range map[corev1.ResourceName]*resource.Quantity{
		corev1.ResourceCPU: a.CPU, corev1.ResourceMemory: a.Memory, corev1.ResourceEphemeralStorage: a.EphemeralStorage,
	} {
		if amount != nil {
			list[name] = amount.DeepCopy()
		}
	}
	return list
}

// Image says where images come from.
type Image struct {
	// Repository holds etcd's images, tagged as upstream does: v3.7.4. By default it is the operator's
	// choice, gcr.io/etcd-development/etcd unless that was changed.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9._:/@\[\]-]*$`
	Repository string `json:"repository,omitempty"`
	// Etcd is a whole image reference, for another tag or a digest. It overrides repository, and must
	// hold the release in spec.version at /usr/local/bin/etcd.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9._:/@\[\]-]*$`
	Etcd string `json:"etcd,omitempty"`
	// Agent is the image that the agent is copied from. By default a member takes the operator's own
	// image whenever it is next updated.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9._:/@\[\]-]*$`
	Agent string `json:"agent,omitempty"`
	// PullPolicy is IfNotPresent (the default), Always or Never.
	// +optional
	// +kubebuilder:validation:Enum=IfNotPresent;Always;Never
	PullPolicy corev1.PullPolicy `json:"pullPolicy,omitempty"`
	// PullSecrets are Secrets in the cluster's namespace that hold registry credentials.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	PullSecrets []corev1.LocalObjectReference `json:"pullSecrets,omitempty"`
}

// Service is the Service that clients connect to.
type Service struct {
	// Type is ClusterIP (the default), NodePort or LoadBalancer.
	// +optional
	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer
	Type corev1.ServiceType `json:"type,omitempty"`
	// Annotations are set on the Service, for a cloud's load balancer.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Annotations map[string]string `json:"annotations,omitempty"`
}

// NetworkPolicy limits who reaches the members.
type NetworkPolicy struct {
	// Enabled makes a NetworkPolicy that opens the peer port to members only, and the agent's port to
	// members and the operator. Probes and metrics stay open to all.
	// +optional
	Enabled bool `json:"enabled,omitempty"`
	// Clients may reach the client port. By default they are the pods of the cluster's namespace.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	Clients []networkingv1.NetworkPolicyPeer `json:"clients,omitempty"`
}

// PodTemplate is merged into each member's pod.
type PodTemplate struct {
	// Metadata is added to the pod's own.
	// +optional
	Metadata PodMetadata `json:"metadata,omitzero"`
	// Spec is part of a PodSpec, merged as by `kubectl patch`: nodeSelector, tolerations, priorityClassName,
	// securityContext, further containers and so on. The member's container is named etcd.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Spec *runtime.RawExtension `json:"spec,omitempty"`
}

// PodMetadata is added to a pod's own.
type PodMetadata struct {
	// Labels are added to the pod. Those that Quorate sets cannot be changed.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Labels map[string]string `json:"labels,omitempty"`
	// Annotations are added to the pod.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Annotations map[string]string `json:"annotations,omitempty"`
}
