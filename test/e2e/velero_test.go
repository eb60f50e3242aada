//go:build e2e && long && linux

package e2e

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// save reads the namespace's objects of these kinds, in that order.
func (c *cluster) save(kinds ...string) (saved []unstructured.Unstructured) {
	c.t.Helper()
	for _, kind := range kinds {
		var list unstructured.UnstructuredList
		must(c.t, list.UnmarshalJSON([]byte(c.kubectl("get", kind, "-o", "json"))))
		saved = append(saved, list.Items...)
	}
	return saved
}

// makeAgain drops what Velero drops, and like it leaves alone what exists.
func (c *cluster) makeAgain(saved []unstructured.Unstructured) {
	c.t.Helper()
	for _, object := range saved {
		named := metav1.ObjectMeta{Name: object.GetName(), Labels: object.GetLabels(), Annotations: object.GetAnnotations()}
		delete(named.Annotations, "pv.kubernetes.io/bind-completed")
		delete(named.Annotations, "pv.kubernetes.io/bound-by-controller")
		for _, path := range [][]string{{"metadata"}, {"status"}, {"spec", "nodeName"}, {"spec", "clusterIP"}, {"spec", "clusterIPs"}} {
			unstructured.RemoveNestedField(object.Object, path...)
		}
		object.SetNamespace(c.Namespace)
		object.SetName(named.Name)
		object.SetLabels(named.Labels)
		object.SetAnnotations(named.Annotations)
		must(c.t, client.IgnoreAlreadyExists(kube.Create(c.t.Context(), &object)))
	}
}
