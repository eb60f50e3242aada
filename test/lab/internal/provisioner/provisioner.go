// Package provisioner makes, grows and deletes local volumes on demand. A
// volume is a directory that one node may mount; its size is not enforced.
package provisioner

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
)

// Name goes in the provisioner field of a StorageClass.
const Name = "lab.quorate.dev/local"

// The classes that are served differently.
const (
	Immediate    = "immediate"
	Unattachable = "unattachable"
)

const (
	// firstNode gets the volumes that are made before their pod has a node.
	firstNode   = "n1"
	passTimeout = 30 * time.Second
	retryDelay  = 500 * time.Millisecond
)

type provisioner struct {
	client          coreclient.CoreV1Interface
	dir             string
	claims, volumes cache.Store
}

// Run keeps volumes in dir until ctx ends.
func Run(ctx context.Context, client coreclient.CoreV1Interface, dir string) error {
	changed := make(chan struct{}, 1)
	wake := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	watch := func(resource string, kind runtime.Object) (cache.Store, cache.InformerSynced) {
		store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
			ListerWatcher: cache.NewListWatchFromClient(client.RESTClient(), resource, "", fields.Everything()),
			ObjectType:    kind,
			Handler: cache.ResourceEventHandlerFuncs{
				AddFunc:    func(any) { wake() },
				UpdateFunc: func(_, _ any) { wake() },
			},
		})
		go informer.RunWithContext(ctx)
		return store, informer.HasSynced
	}
	claims, claimsSynced := watch("persistentvolumeclaims", &corev1.PersistentVolumeClaim{})
	volumes, volumesSynced := watch("persistentvolumes", &corev1.PersistentVolume{})
	if !cache.WaitForCacheSync(ctx.Done(), claimsSynced, volumesSynced) {
		return fmt.Errorf("list claims and volumes: %w", ctx.Err())
	}

	p := provisioner{client: client, dir: dir, claims: claims, volumes: volumes}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
			if err := p.reconcile(ctx); err != nil {
				slog.Warn("will try again", "error", err)
				time.AfterFunc(retryDelay, wake)
			}
		}
	}
}
