// Package v1alpha1 is the EtcdCluster document: its types, defaults and validation.
//
// +kubebuilder:object:generate=true
// +groupName=quorate.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the document's kind.
const Kind = "EtcdCluster"

// GroupVersion is the document's apiVersion.
var GroupVersion = schema.GroupVersion{Group: "quorate.dev", Version: "v1alpha1"}

// AddToScheme registers the document with a Kubernetes client's scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &EtcdCluster{}, &EtcdClusterList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
