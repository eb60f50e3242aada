package operator

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/kube/platform"
)

const (
	// workers is high because a step may wait seconds for an agent, and must not hold up other clusters.
	workers = 256
	// passTimeout bounds one pass of one cluster.
	passTimeout = time.Minute
)

// ownKinds are cached only where they carry the operator's label.
func ownKinds() []client.Object {
	return []client.Object{
		&corev1.Pod{}, &corev1.Service{}, &corev1.Secret{}, &corev1.ConfigMap{}, &corev1.PersistentVolumeClaim{},
		&appsv1.StatefulSet{}, &policyv1.PodDisruptionBudget{}, &networkingv1.NetworkPolicy{},
	}
}

func newCache(config *rest.Config, live client.Client, namespace string) (cache.Cache, error) {
	options := cache.Options{
		Scheme: live.Scheme(), Mapper: live.RESTMapper(), ByObject: map[client.Object]cache.ByObject{},
		ReaderFailOnMissingInformer: true,
		DefaultTransform: func(item any) (any, error) {
			if o, ok := item.(metav1.Object); ok {
				platform.Trim(o)
			}
			return item, nil
		},
	}
	if namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	for _, kind := range ownKinds() {
		options.ByObject[kind] = cache.ByObject{Label: labels.SelectorFromSet(labels.Set{manifest.LabelManagedBy: manifest.Manager})}
	}
	informers, err := cache.New(config, options)
	if err != nil {
		return nil, fmt.Errorf("make the cache: %w", err)
	}
	return informers, nil
}

func (o *operator) newController(ctx context.Context) (controller.Controller, error) {
	for _, kind := range append(ownKinds(), &v1alpha1.EtcdCluster{}, &corev1.Node{}, &storagev1.StorageClass{}) {
		if _, err := o.cache.GetInformer(ctx, kind); err != nil {
			return nil, fmt.Errorf("watch %T: %w", kind, err)
		}
	}
	if err := o.cache.IndexField(ctx, &corev1.Secret{}, platform.DeliveredByIndex, platform.DeliveredBy); err != nil {
		return nil, fmt.Errorf("index the Secrets: %w", err)
	}
	c, err := controller.NewUnmanaged("etcdcluster", controller.Options{
		Reconciler: o, MaxConcurrentReconciles: workers, ReconciliationTimeout: passTimeout,
		Logger: logr.FromSlogHandler(o.log.Handler()), SkipNameValidation: new(true),
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, longestRetry),
	})
	if err != nil {
		return nil, fmt.Errorf("make the controller: %w", err)
	}
	err = errors.Join(
		c.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			o.queue.Store(&queue)
			return nil
		})),
		c.Watch(source.Kind[client.Object](o.cache, &v1alpha1.EtcdCluster{}, &handler.EnqueueRequestForObject{})),
	)
	for _, kind := range ownKinds() {
		err = errors.Join(err, c.Watch(source.Kind(o.cache, kind, handler.EnqueueRequestsFromMapFunc(clusterOf))))
	}
	return c, err
}

// clusterOf goes by annotation, because claims and pods do not name the EtcdCluster as their owner.
func clusterOf(_ context.Context, o client.Object) []reconcile.Request {
	namespace, name, delivered := strings.Cut(o.GetAnnotations()[manifest.AnnotationDeliveredBy], "/")
	if !delivered {
		namespace, name = o.GetNamespace(), o.GetAnnotations()[manifest.AnnotationCluster]
	}
	if name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: clusterKey{Namespace: namespace, Name: name}}}
}
