//go:build linux

package lab

import (
	"context"
	"fmt"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storageclient "k8s.io/client-go/kubernetes/typed/storage/v1"

	"quorate.dev/quorate/test/lab/internal/provisioner"
)

// The lab's storage classes.
const (
	// ClassLocal is the default class. Its claims can be expanded.
	ClassLocal = "local"
	// ClassFixed refuses expansion.
	ClassFixed = "fixed"
	// ClassImmediate binds a claim at once, to a volume on the first node.
	ClassImmediate = provisioner.Immediate
	// ClassUnattachable binds a claim to a volume that no kubelet can mount.
	ClassUnattachable = provisioner.Unattachable
)

func (l *Lab) startStorage(ctx context.Context) error {
	config, err := l.RESTConfig()
	if err != nil {
		return err
	}
	config.Timeout = checkTimeout
	client, err := storageclient.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("make a Kubernetes client: %w", err)
	}
	for _, name := range []string{ClassLocal, ClassFixed, ClassImmediate, ClassUnattachable} {
		class := &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{
				"storageclass.kubernetes.io/is-default-class": fmt.Sprint(name == ClassLocal),
			}},
			Provisioner:          provisioner.Name,
			VolumeBindingMode:    new(storagev1.VolumeBindingWaitForFirstConsumer),
			AllowVolumeExpansion: new(name == ClassLocal),
		}
		if name == ClassImmediate {
			class.VolumeBindingMode = new(storagev1.VolumeBindingImmediate)
		}
		if _, err := client.StorageClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("create storage class %s: %w", name, err)
		}
	}
	return l.startControl(ctx, "provisioner", "env", HomeVariable+"="+string(l.home), l.program(), ProvisionCommand)
}

// RunProvisioner serves the lab's storage classes until ctx ends. Up starts
// the one process that calls it.
func (l *Lab) RunProvisioner(ctx context.Context) error {
	client, err := l.coreClient()
	if err != nil {
		return err
	}
	return provisioner.Run(ctx, client, l.VolumePath(""))
}
