package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"quorate.dev/quorate/api/v1alpha1"
)

const (
	// workers is high because a step may wait seconds for an agent, and must not hold up other clusters.
	workers = 256
	// passTimeout bounds one pass of one cluster.
	passTimeout = time.Minute
)

func (o *operator) newController(ctx context.Context) (controller.Controller, error) {
	for _, kind := range []client.Object{&v1alpha1.EtcdCluster{}, &corev1.Node{}, &storagev1.StorageClass{}} {
		if _, err := o.cache.GetInformer(ctx, kind); err != nil {
			return nil, fmt.Errorf("watch %T: %w", kind, err)
		}
	}
	var informers []cache.Informer
	for _, kind := range ownKinds() {
		informer, err := o.cache.GetInformer(ctx, kind)
		if err != nil {
			return nil, fmt.Errorf("watch %T: %w", kind, err)
		}
		informers = append(informers, informer)
	}
	c, err := controller.NewUnmanaged("etcdcluster", controller.Options{
		Reconciler: o, MaxConcurrentReconciles: workers, ReconciliationTimeout: passTimeout,
		Logger: logr.FromSlogHandler(o.log.Handler()), SkipNameValidation: new(true),
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, longestRetry),
	})
	if err != nil {
		return nil, fmt.Errorf("make the controller: %w", err)
	}
	watchOwn := func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		o.queue.Store(&queue)
		for _, informer := range informers {
			if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
				AddFunc: o.wakeFor, DeleteFunc: o.wakeFor,
				UpdateFunc: func(was, is any) { o.wakeFor(was); o.wakeFor(is) },
			}); err != nil {
				return err
			}
		}
		return nil
	}
	return c, errors.Join(c.Watch(source.Func(watchOwn)), c.Watch(source.Kind[client.Object](o.cache, &v1alpha1.EtcdCluster{}, &handler.EnqueueRequestForObject{})))
}

func (o *operator) wakeFor(item any) {
	if gone, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
		item = gone.Obj
	}
	if p, ok := item.(*packed); ok && p.cluster.Name != "" {
		o.wake(p.cluster)
	}
}
