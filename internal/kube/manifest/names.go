// Package manifest renders the Kubernetes objects of a cluster. It does no I/O, and expects a document
// that has its defaults.
package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/member"
)

// The labels.
const (
	// LabelManagedBy is Manager on everything that the operator makes. Its caches hold nothing else.
	LabelManagedBy = "app.kubernetes.io/managed-by"
	Manager        = "quorate"
	// LabelName is "etcd" on a cluster's objects, and OperatorName on the operator's pods.
	LabelName    = "app.kubernetes.io/name"
	OperatorName = "quorate-operator"
	// LabelCluster is the cluster's prefix.
	LabelCluster = "quorate.dev/cluster"
	LabelMember  = "quorate.dev/member"
	// LabelSetAside marks the claim of a member that has left.
	LabelSetAside = "quorate.dev/set-aside"
	// LabelProbe is the cluster's prefix, on a pod that sends it probe traffic.
	LabelProbe = "quorate.dev/probe"
	// LabelTrial is the cluster's prefix, on a pod that tries a member's next images.
	LabelTrial = "quorate.dev/trial"
)

// AnnotationCluster is the EtcdCluster's whole name, which may be too long for a label.
const AnnotationCluster = "quorate.dev/cluster-name"

// Names names the objects of one cluster. Only a member's name ends in a number, so the objects of the
// clusters "etcd" and "etcd-1" never collide.
type Names struct {
	Namespace string
	// Cluster is the EtcdCluster's name.
	Cluster string
	Prefix  string
}

// NamesOf returns the names for the EtcdCluster with the given namespace and name.
func NamesOf(namespace, cluster string) Names {
	return Names{Namespace: namespace, Cluster: cluster, Prefix: resolve.Prefix(cluster)}
}

// Client names the client Service, and the Secret that applications mount.
func (n Names) Client() string { return n.Prefix + "-client" }

// User names the Secret that applications mount to be one of the cluster's users.
func (n Names) User(name member.UserName) string {
	if name == member.Root {
		return n.Client()
	}
	return n.Prefix + "-" + string(name) + "-user"
}

// Authority names the Secret that holds the CAs.
func (n Names) Authority() string { return n.Prefix + "-ca" }

// Ledger names the ConfigMap that holds the ledger.
func (n Names) Ledger() string { return n.Prefix + "-ledger" }

// Policy names the PodDisruptionBudget and the NetworkPolicy.
func (n Names) Policy() string { return n.Prefix + "-members" }

// PodName names a member's pod. Its StatefulSet, Service and claim have the member's own name.
func PodName(name member.Name) string { return string(name) + "-0" }

// MemberOfPod undoes PodName, and reports whether one of the cluster's members could have that pod.
func (n Names) MemberOfPod(pod string) (member.Name, bool) {
	ordinal, _ := strconv.Atoi(strings.TrimPrefix(strings.TrimSuffix(pod, "-0"), n.Prefix+"-")) // The comparison finds any other name.
	name := member.NameFor(n.Prefix, ordinal)
	if PodName(name) != pod {
		return "", false
	}
	return name, true
}

// CertificatesName names the Secret that holds a member's certificates.
func CertificatesName(name member.Name) string { return string(name) + "-certs" }

// Address is that of a member's Service. It leaves the cluster's domain to each pod's search path.
func (n Names) Address(name member.Name) member.Address { return n.service(string(name)) }

// ClientAddress is that of the client Service.
func (n Names) ClientAddress() member.Address { return n.service(n.Client()) }

func (n Names) service(name string) member.Address {
	return member.Address{Host: name + "." + n.Namespace + ".svc", Port: member.DefaultPort}
}

// Selector selects all of the cluster's objects.
func (n Names) Selector() map[string]string { return map[string]string{LabelCluster: n.Prefix} }

func memberSelector(name member.Name) map[string]string {
	return map[string]string{LabelMember: string(name)}
}

// Owns reports whether the object is one of the cluster's, and no stranger of the same name.
func (n Names) Owns(object metav1.Object) bool {
	return object.GetLabels()[LabelManagedBy] == Manager && object.GetLabels()[LabelCluster] == n.Prefix
}

// Mark labels an object as the cluster's and, unless the name is empty, as a member's.
func (n Names) Mark(object metav1.Object, name member.Name) {
	own := map[string]string{LabelManagedBy: Manager, LabelName: "etcd", "app.kubernetes.io/instance": n.Prefix}
	if name != "" {
		own[LabelMember] = string(name)
	}
	object.SetLabels(overlaid(overlaid(object.GetLabels(), n.Selector()), own))
	Annotate(object, AnnotationCluster, n.Cluster)
}

// Annotate sets one annotation.
func Annotate(object metav1.Object, key, value string) {
	object.SetAnnotations(overlaid(object.GetAnnotations(), map[string]string{key: value}))
}

// overlaid is merged, but returns base itself if it has all of top already, as in a cluster at rest.
func overlaid(base, top map[string]string) map[string]string {
	for key, value := range top {
		if found, has := base[key]; !has || found != value {
			return merged(base, top)
		}
	}
	return base
}

const annotationSyncOptions = "argocd.argoproj.io/sync-options"

// Protect keeps Argo CD from pruning an object that has no owner, and whose instance label makes it look like an
// Application's own. What a person has set there stays.
func Protect(object metav1.Object) {
	object.SetAnnotations(merged(map[string]string{
		annotationSyncOptions: "Prune=false,Delete=false", "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
	}, object.GetAnnotations()))
}

// Protected reports whether Protect has been at the object.
func Protected(object metav1.Object) bool {
	return object.GetAnnotations()[annotationSyncOptions] != ""
}

// Owner is the reference by which an object is deleted along with its EtcdCluster.
func Owner(cluster *v1alpha1.EtcdCluster) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind, Name: cluster.Name, UID: cluster.UID, Controller: new(true),
	}
}

func merged(layers ...map[string]string) map[string]string {
	result := map[string]string{}
	for _, layer := range layers {
		maps.Copy(result, layer)
	}
	return result
}

// digest is equal for values with equal JSON.
func digest[T any](value T) string {
	encoded, _ := json.Marshal(value) //nolint:errchkjson // Callers pass only what was decoded from JSON.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}
