package platform

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/kube/manifest"
)

// DeliveredByIndex is the index of Secrets that the cache must have: by manifest.AnnotationDeliveredBy.
const DeliveredByIndex = "deliveredBy"

// alignDeliveries keeps the Secrets of spec.secrets. One that cannot be written holds up no other.
func (p *Platform) alignDeliveries(ctx context.Context) error {
	s := p.last
	made, err := p.deliveries(ctx)
	if err != nil {
		return err
	}
	for _, listed := range s.Document.Spec.Secrets {
		key := client.ObjectKey{Namespace: s.NamespaceOf(listed), Name: listed.Name}
		if i := slices.IndexFunc(made, func(secret corev1.Secret) bool { return client.ObjectKeyFromObject(&secret) == key }); i >= 0 {
			changed, err := s.reshapeDelivery(&made[i], listed)
			if made = slices.Delete(made, i, i+1); err == nil && !changed {
				continue
			}
		}
		s.note(p.deliver(ctx, key, listed))
	}
	if len(made) == 0 {
		return nil
	}
	if err := p.confirm(ctx); err != nil {
		return err
	}
	return p.withdraw(ctx, made)
}

func (p *Platform) deliveries(ctx context.Context) ([]corev1.Secret, error) {
	var list corev1.SecretList
	if err := p.Cache.List(ctx, &list, client.MatchingFields{DeliveredByIndex: p.names.Sender()}); err != nil {
		return nil, fmt.Errorf("list the Secrets of spec.secrets: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(secret corev1.Secret) bool { return !p.names.Delivered(&secret) }), nil
}

func (p *Platform) withdraw(ctx context.Context, secrets []corev1.Secret) (err error) {
	for i := range secrets {
		err = errors.Join(err, p.remove(ctx, &secrets[i]))
	}
	return err
}

// withdrawAll is for a cluster that the cache has lost. It asks first, since one of the same name may have been made.
func (p *Platform) withdrawAll(ctx context.Context) error {
	made, err := p.deliveries(ctx)
	if len(made) == 0 {
		return err
	}
	if document, err := find[v1alpha1.EtcdCluster](ctx, p.Live, p.key(p.names.Cluster)); err != nil || document != nil && document.DeletionTimestamp == nil {
		return err
	}
	return p.withdraw(ctx, slices.DeleteFunc(made, func(secret corev1.Secret) bool { return secret.Namespace == p.names.Namespace }))
}

func (s *snapshot) reshapeDelivery(secret *corev1.Secret, listed v1alpha1.ClientSecret) (changed bool, err error) {
	before := secret.DeepCopy()
	err = s.ShapeDelivery(secret, listed, s.authority, time.Now())
	return !equality.Semantic.DeepEqual(before, secret), err
}

// deliver asks for consent before it reads, so that a tenant does not learn which Secrets others have.
func (p *Platform) deliver(ctx context.Context, key client.ObjectKey, listed v1alpha1.ClientSecret) error {
	s := p.last
	if s.Reserves(listed) {
		return stall(ReasonNameTaken, "spec.secrets: the cluster keeps the name %s for a Secret of its own; use another", key.Name)
	}
	if err := p.confirm(ctx); err != nil {
		return err
	}
	if err := p.checkConsent(ctx, key.Namespace); err != nil {
		return err
	}
	secret, err := find[corev1.Secret](ctx, p.Live, key)
	switch {
	case err != nil:
		return err
	case secret == nil:
		secret = &corev1.Secret{}
		secret.Namespace, secret.Name = key.Namespace, key.Name
	case !s.Delivered(secret):
		return stall(ReasonNameTaken, "spec.secrets: the Secret %s exists and is not this cluster's, so it is left alone; delete it, or use another name", key)
	}
	switch changed, err := s.reshapeDelivery(secret, listed); {
	case err != nil || !changed:
		return err
	case isNew(secret):
		return describeWrite(key, p.Live.Create(ctx, secret))
	}
	return describeWrite(key, p.Live.Update(ctx, secret))
}

func describeWrite(key client.ObjectKey, err error) error {
	if err != nil {
		return fmt.Errorf("write the Secret %s: %w", key, err)
	}
	return nil
}

func (p *Platform) checkConsent(ctx context.Context, name string) error {
	if name == p.names.Namespace {
		return nil
	}
	switch namespace, err := find[corev1.Namespace](ctx, p.Live, client.ObjectKey{Name: name}); {
	case apierrors.IsForbidden(err):
		return stall(ReasonNoConsent, "spec.secrets: this operator works in one namespace, and cannot reach %s; leave the namespace out, and copy the Secret", name)
	case err != nil:
		return err
	case namespace == nil || !p.names.AcceptedBy(namespace):
		return stall(ReasonNoConsent, "spec.secrets: the namespace %s does not accept this cluster's Secrets. Whoever owns it can run `kubectl annotate namespace %[1]s %s=%s`, or add that to the list there",
			name, manifest.AnnotationAccepts, p.names.Sender())
	}
	return nil
}
