package platform

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/kube/manifest"
)

func (s *snapshot) deletesData() bool {
	return s.Document.Spec.Storage.WhenDeleted == v1alpha1.RetentionDelete
}

func isCluster(owner metav1.OwnerReference) bool { return owner.Kind == v1alpha1.Kind }

// AlignRetention gives the claims, the CAs and the ledger the owner that storage.whenDeleted calls for. Nothing holds
// it back, not even a survey that failed half way. It reports whether deleting the EtcdCluster may delete any of them.
func (p *Platform) AlignRetention(ctx context.Context) (deletesData bool, err error) {
	s := p.last
	said, wanted := s.Document.Status.DeletesData, s.deletesData()
	owned := s.stored != nil && s.Owns(s.stored) && slices.ContainsFunc(s.stored.OwnerReferences, isCluster)
	protected := s.stored == nil || manifest.Protected(s.stored)
	if wanted && !said || owned == wanted && said == wanted && protected {
		return wanted, nil
	}
	claims, err := p.allClaims(ctx)
	for i := 0; i < len(claims) && err == nil; i++ {
		err = reown[corev1.PersistentVolumeClaim](ctx, p, claims[i].Name)
	}
	if err == nil {
		err = reown[corev1.Secret](ctx, p, s.Authority())
	}
	if err == nil { // It goes last, and so says whether the others are done.
		err = reown[corev1.ConfigMap](ctx, p, s.Ledger())
	}
	return wanted || err != nil && (said || owned), err
}

// reown makes nothing that is missing.
func reown[T any, P object[T]](ctx context.Context, p *Platform, name string) error {
	if err := p.confirm(ctx); err != nil {
		return err
	}
	found, err := findOwn[T, P](ctx, p.Live, p.names, name)
	if found == nil {
		return err
	}
	changed, err := reshape(p.last, found, wanted[P]{name: name, data: true, shape: func(P) error { return nil }})
	if changed {
		return p.Live.Update(ctx, found)
	}
	return err
}
