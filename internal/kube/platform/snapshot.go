package platform

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/ledger"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/pki"
)

// snapshot is what one survey read from Kubernetes.
type snapshot struct {
	manifest.Cluster
	// digest is Cluster.Revision, worked out once.
	digest string
	// current is set if the document and the ledger are known to be the stored ones.
	current bool

	ledger ledger.Ledger
	// stored is nil if the ledger is yet to be written.
	stored *corev1.ConfigMap
	// authority is nil if its Secret is missing.
	authority pki.Authority
	homes     []*home
	classes   []storagev1.StorageClass

	// seen has the members' reports.
	seen coordinate.Survey

	// claimSize is the spec's storage size, unless that is refused.
	claimSize resource.Quantity
	// blockers are those that the survey, and then Align, has met.
	blockers []plan.Blocker
}

// home is the record of a home and its objects, each nil if it is missing.
type home struct {
	plan.Entry
	set   *appsv1.StatefulSet
	pod   *corev1.Pod
	claim *corev1.PersistentVolumeClaim
	// node is the pod's.
	node *corev1.Node
	// For a home that has had no pod for a while, admitted is set if one would be let in now, and refusal says why not.
	admitted bool
	refusal  string
}

// zone is where the home's pod runs or, while it has no node, where the ledger has it.
func (h *home) zone() member.Zone {
	if h.node != nil {
		return member.Zone(h.node.Labels[corev1.LabelTopologyZone])
	}
	return h.Zone
}

func (s *snapshot) home(name member.Name) (*home, error) {
	for _, h := range s.homes {
		if h.Name == name {
			return h, nil
		}
	}
	return nil, fmt.Errorf("the cluster has no member named %s", name)
}

// object is a pointer to a Kubernetes type.
type object[T any] interface {
	*T
	client.Object
}

// find returns nil if there is no such object.
func find[T any, P object[T]](ctx context.Context, reader client.Reader, key client.ObjectKey) (P, error) {
	found := P(new(T))
	switch err := reader.Get(ctx, key, found); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", describe(found, key.Name), err)
	}
	return found, nil
}

// findOwn returns nil also for a stranger of the same name.
func findOwn[T any, P object[T]](ctx context.Context, reader client.Reader, names manifest.Names, name string) (P, error) {
	found, err := find[T, P](ctx, reader, client.ObjectKey{Namespace: names.Namespace, Name: name})
	if found == nil || !names.Owns(found) {
		return nil, err
	}
	return found, nil
}

func (p *Platform) load(ctx context.Context, reader client.Reader, s *snapshot) error {
	if err := p.loadLedger(ctx, reader, s); err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		s.authority, err = p.loadAuthority(ctx, reader)
		return err
	})
	group.Go(func() error {
		var classes storagev1.StorageClassList
		err := p.Cache.List(ctx, &classes)
		s.classes = classes.Items
		return ignoreForbidden(err)
	})
	for _, record := range s.ledger.Homes {
		h := &home{Entry: record}
		s.homes = append(s.homes, h)
		group.Go(func() error { return p.loadHome(ctx, reader, h) })
	}
	return group.Wait()
}

// ignoreForbidden lets a user who may read only one namespace survey a cluster. The operator reads nodes
// and classes from its cache, which does not start without the right to.
func ignoreForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

func (p *Platform) loadAuthority(ctx context.Context, reader client.Reader) (pki.Authority, error) {
	secret, err := findOwn[corev1.Secret](ctx, reader, p.names, p.names.Authority())
	if secret == nil {
		return nil, err
	}
	return pki.Authority(secret.Data), nil
}

func (p *Platform) loadHome(ctx context.Context, reader client.Reader, h *home) (err error) {
	if h.set, err = findOwn[appsv1.StatefulSet](ctx, reader, p.names, string(h.Name)); err != nil {
		return err
	}
	if h.claim, err = findOwn[corev1.PersistentVolumeClaim](ctx, reader, p.names, string(h.Name)); err != nil {
		return err
	}
	if h.pod, err = findOwn[corev1.Pod](ctx, reader, p.names, manifest.PodName(h.Name)); h.pod == nil || h.pod.Spec.NodeName == "" {
		return err
	}
	h.node, err = find[corev1.Node](ctx, p.Cache, client.ObjectKey{Name: h.pod.Spec.NodeName})
	return ignoreForbidden(err)
}

func (p *Platform) loadLedger(ctx context.Context, reader client.Reader, s *snapshot) (err error) {
	key := p.key(p.names.Ledger())
	if s.stored, err = find[corev1.ConfigMap](ctx, reader, key); s.stored == nil && err == nil && !s.current {
		s.stored, err = find[corev1.ConfigMap](ctx, p.Live, key)
	}
	if err != nil {
		return err
	}
	if s.stored == nil {
		return p.rebuildLedger(ctx, s)
	}
	if err := s.checkOwn(s.stored); err != nil {
		return err
	}
	if s.ledger, err = ledger.Decode(s.stored); err != nil {
		return stall(ReasonLedgerDamaged, "%v", err)
	}
	return nil
}

func (p *Platform) rebuildLedger(ctx context.Context, s *snapshot) error {
	claims, err := p.allClaims(ctx)
	if err != nil {
		return err
	}
	for i := range claims {
		if err := s.checkOwn(&claims[i]); err != nil {
			return err
		}
	}
	s.ledger = ledger.Rebuild(claims)
	return nil
}

// allClaims includes those that are set aside.
func (p *Platform) allClaims(ctx context.Context) ([]corev1.PersistentVolumeClaim, error) {
	var claims corev1.PersistentVolumeClaimList
	if err := p.Live.List(ctx, &claims, client.InNamespace(p.names.Namespace), client.MatchingLabels(p.names.Selector())); err != nil {
		return nil, fmt.Errorf("list the cluster's claims: %w", err)
	}
	return claims.Items, nil
}

// checkOwn says why an object of the right name must be left alone.
func (s *snapshot) checkOwn(existing client.Object) error {
	if !s.Owns(existing) {
		return stall(ReasonNameTaken, "%s exists and is not this cluster's, which needs that name; give one of the two another name", describe(existing, existing.GetName()))
	}
	if owner := metav1.GetControllerOfNoCopy(existing); owner != nil && owner.Kind == v1alpha1.Kind && owner.UID != s.Document.UID {
		return wait(ReasonRetrying, "waiting for %s of the deleted cluster to go", describe(existing, existing.GetName()))
	}
	return nil
}
