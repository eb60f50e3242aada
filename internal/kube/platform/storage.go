package platform

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/kube/manifest"
)

const (
	mebibyte = 1 << 20
	// walBytes is what etcd keeps of its log: five segments, and one made in advance.
	walBytes = 6 * 64 * mebibyte
	// onlineGrowth is longer than a kubelet takes to notice that it can grow a file system that is in use.
	onlineGrowth = 3 * time.Minute
)

func requested(claim *corev1.PersistentVolumeClaim) *resource.Quantity {
	return claim.Spec.Resources.Requests.Storage()
}

func className(claim *corev1.PersistentVolumeClaim) string {
	if claim.Spec.StorageClassName == nil {
		return ""
	}
	return *claim.Spec.StorageClassName
}

// chooseClaimSize refuses to move members onto smaller volumes that the data does not fit. Healing goes
// on meanwhile, at the size that there is.
func (s *snapshot) chooseClaimSize(reports []*member.Report) {
	s.claimSize = *s.Document.Spec.Storage.Size
	largest := s.claimSize
	for _, h := range s.homes {
		if h.claim != nil && requested(h.claim).Cmp(largest) > 0 {
			largest = *requested(h.claim)
		}
	}
	var database int64
	for _, report := range reports {
		if report != nil {
			database = max(database, report.DBSize)
		}
	}
	// A snapshot from the leader, or a defragmentation, is written beside the database.
	needed := 2*database + walBytes
	if largest.Equal(s.claimSize) || s.claimSize.Value() >= needed {
		return
	}
	s.note(stall(ReasonStorageTooSmall, "spec.storage.size is %s, and a member needs %dMi for its log and two copies of its database; the volumes stay at %s. Raise the size, or compact and defragment first",
		&s.claimSize, (needed+mebibyte-1)/mebibyte, &largest))
	s.claimSize = largest
}

// misfit says why only a new claim can meet the spec.
func (s *snapshot) misfit(h *home) string {
	if h.claim == nil {
		return ""
	}
	has, wanted := className(h.claim), s.Document.Spec.Storage.ClassName
	// A claim that took the default class keeps it when another class becomes the default.
	if wanted == "" && h.claim.Annotations[manifest.AnnotationClass] != "" {
		wanted = s.defaultClass()
	}
	switch size := requested(h.claim); {
	case h.claim.DeletionTimestamp != nil:
		return "its claim is being deleted"
	case wanted != "" && has != wanted:
		return fmt.Sprintf("its volume has the class %q, not %q", has, wanted)
	case size.Cmp(s.claimSize) > 0:
		return fmt.Sprintf("its volume of %s cannot shrink to %s", size, &s.claimSize)
	case size.Cmp(s.claimSize) < 0 && !s.canExpand(h.claim):
		return fmt.Sprintf("its volume of %s cannot be expanded to %s", size, &s.claimSize)
	}
	return ""
}

func (s *snapshot) canExpand(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimBound && slices.ContainsFunc(s.classes, func(class storagev1.StorageClass) bool {
		return class.Name == className(claim) && class.AllowVolumeExpansion != nil && *class.AllowVolumeExpansion
	})
}

func (s *snapshot) bindsAtOnce(claim *corev1.PersistentVolumeClaim) bool {
	return claim != nil && slices.ContainsFunc(s.classes, func(class storagev1.StorageClass) bool {
		return class.Name == className(claim) && (class.VolumeBindingMode == nil || *class.VolumeBindingMode == storagev1.VolumeBindingImmediate)
	})
}

// growsOnlyAtMount reports whether the volume has grown, and the file system of a pod from before that has not followed.
func (h *home) growsOnlyAtMount(now time.Time) bool {
	return h.claim != nil && h.pod != nil && slices.ContainsFunc(h.claim.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
		return c.Type == corev1.PersistentVolumeClaimFileSystemResizePending && c.Status == corev1.ConditionTrue &&
			h.pod.CreationTimestamp.Before(&c.LastTransitionTime) && now.Sub(c.LastTransitionTime.Time) >= onlineGrowth
	})
}

// defaultClass is the newest of those marked as the default, as it is for the API server.
func (s *snapshot) defaultClass() string {
	var newest storagev1.StorageClass
	for _, class := range s.classes {
		if class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" && !class.CreationTimestamp.Before(&newest.CreationTimestamp) {
			newest = class
		}
	}
	return newest.Name
}

func (s *snapshot) noteExpansion(h *home) {
	if h.claim == nil || h.Parked || h.claim.Status.Phase != corev1.ClaimBound || h.claim.Status.Capacity.Storage().Cmp(s.claimSize) >= 0 {
		return
	}
	for _, condition := range h.claim.Status.Conditions {
		if condition.Type == corev1.PersistentVolumeClaimControllerResizeError || condition.Type == corev1.PersistentVolumeClaimNodeResizeError {
			s.note(stall(ReasonVolumeExpanding, "the volume of %s cannot grow to %s: %s. Revert spec.storage.size, or run `quorate member replace %[1]s`", h.Name, &s.claimSize, condition.Message))
		}
	}
	s.note(wait(ReasonVolumeExpanding, "waiting for the volume of %s to grow to %s", h.Name, &s.claimSize))
}
