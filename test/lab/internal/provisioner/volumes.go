package provisioner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Annotations by which Kubernetes and an external provisioner talk.
const (
	wantedProvisioner = "volume.kubernetes.io/storage-provisioner"
	selectedNode      = "volume.kubernetes.io/selected-node"
	provisionedBy     = "pv.kubernetes.io/provisioned-by"
)

// reconcile looks at every claim and volume: a lab has only a few.
func (p provisioner) reconcile(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	var errs []error
	for _, item := range p.claims.List() {
		claim, ok := item.(*corev1.PersistentVolumeClaim)
		if !ok || claim.Annotations[wantedProvisioner] != Name || claim.DeletionTimestamp != nil {
			continue
		}
		switch {
		case claim.Spec.VolumeName == "" && (claim.Annotations[selectedNode] != "" || *claim.Spec.StorageClassName == Immediate):
			errs = append(errs, p.provision(ctx, claim))
		case claim.Status.Phase == corev1.ClaimBound && claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
			errs = append(errs, p.expand(ctx, claim))
		}
	}
	for _, item := range p.volumes.List() {
		volume, ok := item.(*corev1.PersistentVolume)
		if ok && volume.Annotations[provisionedBy] == Name && volume.Status.Phase == corev1.VolumeReleased &&
			volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
			errs = append(errs, p.reclaim(ctx, volume))
		}
	}
	return errors.Join(errs...)
}

func (p provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	name := "pvc-" + string(claim.UID)
	path := filepath.Join(p.dir, name)
	// Like a new file system it belongs to root, so a pod needs an fsGroup.
	if *claim.Spec.StorageClassName == Unattachable {
		path += ".missing"
	} else if err := os.MkdirAll(path, 0o755); err != nil {
		return fmt.Errorf("provision %s: %w", name, err)
	}
	onNode := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{
		Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{cmp.Or(claim.Annotations[selectedNode], firstNode)},
	}}}
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{provisionedBy: Name}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:    corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes: claim.Spec.AccessModes,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			PersistentVolumeSource:        corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: path}},
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			NodeAffinity: &corev1.VolumeNodeAffinity{
				Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{onNode}},
			},
		},
	}
	if class := claim.Spec.StorageClassName; class != nil {
		volume.Spec.StorageClassName = *class
	}
	_, err := p.client.PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("provision %s: %w", name, err)
	}
	return nil
}

// expand need not check the class: admission refuses to grow a claim whose class forbids it.
func (p provisioner) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	size := claim.Spec.Resources.Requests.Storage().String()
	patch := func(part string) []byte { return fmt.Appendf(nil, `{%q:{"capacity":{"storage":%q}}}`, part, size) }

	_, err := p.client.PersistentVolumes().Patch(ctx, claim.Spec.VolumeName, types.MergePatchType, patch("spec"), metav1.PatchOptions{})
	if err != nil {
		return fmt.Errorf("expand volume %s: %w", claim.Spec.VolumeName, err)
	}
	_, err = p.client.PersistentVolumeClaims(claim.Namespace).
		Patch(ctx, claim.Name, types.MergePatchType, patch("status"), metav1.PatchOptions{}, "status")
	if err != nil {
		return fmt.Errorf("record the new size of claim %s/%s: %w", claim.Namespace, claim.Name, err)
	}
	return nil
}

func (p provisioner) reclaim(ctx context.Context, volume *corev1.PersistentVolume) error {
	// The path comes from the name, so no object can point this at another directory.
	if err := os.RemoveAll(filepath.Join(p.dir, volume.Name)); err != nil {
		return fmt.Errorf("reclaim %s: %w", volume.Name, err)
	}
	err := p.client.PersistentVolumes().Delete(ctx, volume.Name, *metav1.NewPreconditionDeleteOptions(string(volume.UID)))
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("reclaim %s: %w", volume.Name, err)
	}
	return nil
}
