package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/kube/platform"
)

// ownObject is of a kind that is cached only where it carries the operator's label.
type ownObject interface {
	client.Object
	Marshal() ([]byte, error)
	Unmarshal([]byte) error
	Reset()
}

func ownKinds() []ownObject {
	return []ownObject{
		&corev1.Pod{}, &corev1.Service{}, &corev1.Secret{}, &corev1.ConfigMap{}, &corev1.PersistentVolumeClaim{},
		&appsv1.StatefulSet{}, &policyv1.PodDisruptionBudget{}, &networkingv1.NetworkPolicy{},
	}
}

func bySender(item any) ([]string, error) {
	if p, ok := item.(*packed); ok && p.sender != "" {
		return []string{p.sender}, nil
	}
	return nil, nil
}

// packingCache unpacks where a plain cache would copy.
type packingCache struct {
	cache.Cache
	// stores has a toolscache.Indexer for the type of each of ownKinds.
	stores sync.Map
}

func newCache(config *rest.Config, live client.Client, namespace string) (*packingCache, error) {
	c := &packingCache{}
	options := cache.Options{
		Scheme: live.Scheme(), Mapper: live.RESTMapper(), ByObject: map[client.Object]cache.ByObject{},
		ReaderFailOnMissingInformer: true, NewInformer: c.newInformer,
		DefaultTransform: func(item any) (any, error) { return trim(item), nil },
	}
	if namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	for _, kind := range ownKinds() {
		options.ByObject[kind] = cache.ByObject{Label: labels.SelectorFromSet(labels.Set{manifest.LabelManagedBy: manifest.Manager}), Transform: new(packer).pack}
	}
	var err error
	if c.Cache, err = cache.New(config, options); err != nil {
		return nil, fmt.Errorf("make the cache: %w", err)
	}
	return c, nil
}

func (c *packingCache) newInformer(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	indexers[platform.DeliveredByIndex] = bySender
	informer := toolscache.NewSharedIndexInformer(source, kind, resync, indexers)
	if slices.ContainsFunc(ownKinds(), func(own ownObject) bool { return reflect.TypeOf(own) == reflect.TypeOf(kind) }) {
		c.stores.Store(reflect.TypeOf(kind).Elem(), informer.GetIndexer())
	}
	return informer
}

func (c *packingCache) storeOf(kind reflect.Type) (toolscache.Indexer, bool) {
	found, _ := c.stores.Load(kind)
	store, ok := found.(toolscache.Indexer)
	return store, ok
}

// Get implements client.Reader.
func (c *packingCache) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	kind := reflect.TypeOf(into).Elem()
	store, own := c.storeOf(kind)
	if !own {
		return c.Cache.Get(ctx, key, into, options...)
	}
	item, found, err := store.GetByKey(key.String())
	if !found {
		return cmp.Or(err, error(apierrors.NewNotFound(schema.GroupResource{Resource: kind.Name()}, key.Name)))
	}
	return unpack(item, into)
}

// List implements client.Reader. A list of one of ownKinds must be of one namespace, or by platform.DeliveredByIndex.
func (c *packingCache) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	kind := reflect.ValueOf(into).Elem().FieldByName("Items").Type().Elem()
	store, own := c.storeOf(kind)
	if !own {
		return c.Cache.List(ctx, into, options...)
	}
	query := new(client.ListOptions).ApplyOptions(options)
	index, value := toolscache.NamespaceIndex, query.Namespace
	if query.FieldSelector != nil {
		index = platform.DeliveredByIndex
		value, _ = query.FieldSelector.RequiresExactMatch(index)
	}
	if value == "" {
		return fmt.Errorf("the cache has no index for this list of each %s", kind.Name())
	}
	items, err := store.ByIndex(index, value)
	var matches []runtime.Object
	for _, item := range items {
		o, _ := reflect.New(kind).Interface().(client.Object)
		if err = errors.Join(err, unpack(item, o)); query.LabelSelector == nil || query.LabelSelector.Matches(labels.Set(o.GetLabels())) {
			matches = append(matches, o)
		}
	}
	return errors.Join(err, meta.SetList(into, matches))
}
