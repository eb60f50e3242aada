// Package v1alpha1 is the EtcdCluster document: its types, defaults and validation.
//
// +kubebuilder:object:generate=true
// +groupName=quorate.dev
package v1alpha1

import "k8s.io/apimachinery/pkg/runtime/schema"

// Kind is the document's kind.
const Kind = "EtcdCluster"

// GroupVersion is the document's apiVersion.
var GroupVersion = schema.GroupVersion{Group: "quorate.dev", Version: "v1alpha1"}
