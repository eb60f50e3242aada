package manifest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/resolve"
)

// restoreSecret is the one Secret of a store that the template does not name.
func (c Cluster) restoreSecret() string {
	if from := c.Document.Spec.RestoreFrom; from != nil {
		return from.SecretName
	}
	return ""
}

// mountStoreSecrets makes them optional: one that is missing must stop backups, and never etcd.
func (c Cluster) mountStoreSecrets(pod *corev1.PodSpec) {
	mount := func(volume string, store v1alpha1.Store) {
		container, dir := &pod.Containers[0], resolve.Place(store).SecretDir
		if store.SecretName == "" || slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == dir }) {
			return
		}
		source := secretVolume(store.SecretName)
		source.Name, source.Secret.Optional = volume, new(true)
		pod.Volumes = append(pod.Volumes, source)
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: dir, ReadOnly: true})
	}
	if backup := c.Document.Spec.Backup; backup != nil {
		if mount("backup-secrets", backup.Store); backup.Second != nil {
			mount("second-backup-secrets", backup.Second.Store)
		}
	}
	if standby := c.Document.Spec.Standby; standby != nil && standby.From != nil {
		mount("standby-secrets", *standby.From)
	}
	if from := c.Document.Spec.RestoreFrom; from != nil {
		mount("restore-secrets", from.Store)
	}
}
