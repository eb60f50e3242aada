package platform

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// wanted is an object that a cluster should have.
type wanted[P client.Object] struct {
	name string
	// member is empty for an object of the whole cluster.
	member member.Name
	// data outlives the EtcdCluster, unless the spec says otherwise.
	data bool
	// shape changes an existing or a new object as needed. It may be called more than once.
	shape func(P) error
}

func isNew(o client.Object) bool { return o.GetResourceVersion() == "" }

func describe(o client.Object, name string) string {
	return "the " + cmp.Or(o.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(o).Elem().Name()) + " " + name
}

// ensure makes an object or corrects it. If the cached one is right, it makes no request.
func ensure[T any, P object[T]](ctx context.Context, p *Platform, want wanted[P]) (P, error) {
	cached, err := findOwn[T, P](ctx, p.Cache, p.names, want.name)
	if err != nil {
		return nil, err
	}
	if cached != nil {
		if changed, err := reshape(p.last, cached, want); err == nil && !changed {
			return cached, nil
		}
	}
	return write[T](ctx, p, want)
}

// write is ensure with no regard to the cache.
func write[T any, P object[T]](ctx context.Context, p *Platform, want wanted[P]) (P, error) {
	if err := p.confirm(ctx); err != nil {
		return nil, err
	}
	live, err := find[T, P](ctx, p.Live, p.key(want.name))
	if err != nil {
		return nil, err
	}
	if live == nil {
		live = new(T)
		live.SetNamespace(p.names.Namespace)
		live.SetName(want.name)
	}
	changed, err := reshape(p.last, live, want)
	switch {
	case err != nil:
		return nil, err
	case isNew(live):
		err = p.Live.Create(ctx, live)
	case changed:
		err = p.Live.Update(ctx, live)
	}
	if err != nil {
		return nil, fmt.Errorf("write %s: %w", describe(live, want.name), err)
	}
	return live, nil
}

func reshape[P client.Object](s *snapshot, o P, want wanted[P]) (changed bool, err error) {
	if !isNew(o) {
		if err := s.checkOwn(o); err != nil {
			return false, err
		}
	}
	before := o.DeepCopyObject()
	if err := want.shape(o); err != nil {
		return false, err
	}
	s.Mark(o, want.member)
	if want.data {
		manifest.Protect(o)
	}
	switch owners := o.GetOwnerReferences(); {
	case want.data && !s.deletesData():
		o.SetOwnerReferences(slices.DeleteFunc(owners, isCluster))
	case want.data && !s.Document.Status.DeletesData: // The status says so first, since admission goes by that.
	case !slices.ContainsFunc(owners, isCluster):
		o.SetOwnerReferences(append(owners, manifest.Owner(s.Document)))
	}
	return !reflect.DeepEqual(before, o) && !equality.Semantic.DeepEqual(before, o), nil
}

// confirm comes before the first write that is based on cached objects. It keeps a lagging cache from
// bringing back a discarded home or an earlier spec.
func (p *Platform) confirm(ctx context.Context) error {
	s := p.last
	if s.current {
		return nil
	}
	document, err := find[v1alpha1.EtcdCluster](ctx, p.Live, p.key(p.names.Cluster))
	if err != nil {
		return err
	}
	stored, err := find[corev1.ConfigMap](ctx, p.Live, p.key(p.names.Ledger()))
	if err != nil {
		return err
	}
	sameSpec := document != nil && document.UID == s.Document.UID && document.Generation == s.Document.Generation && document.DeletionTimestamp == nil
	sameLedger := stored == nil && s.stored == nil || stored != nil && s.stored != nil && stored.ResourceVersion == s.stored.ResourceVersion
	if s.current = sameSpec && sameLedger; !s.current {
		return agentapi.Refuse("the cluster has changed since it was read")
	}
	return nil
}

// remove deletes the very object that was read, and none that has since taken its name.
func (p *Platform) remove(ctx context.Context, o client.Object) error {
	err := p.Live.Delete(ctx, o, client.Preconditions{UID: new(o.GetUID())})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("delete %s: %w", describe(o, o.GetName()), err)
	}
	return nil
}
