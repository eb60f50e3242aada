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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/ledger"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/pki"
)

// alignAuthority makes the CAs once. New ones would cut running members off from each other.
func (p *Platform) alignAuthority(ctx context.Context) error {
	s := p.last
	brought, unread := p.readBrought(ctx)
	var unusable error
	secret, err := ensure(ctx, p, wanted[*corev1.Secret]{name: s.Authority(), data: true, shape: func(secret *corev1.Secret) (err error) {
		switch {
		case !isNew(secret):
			secret.Data = pki.Authority(secret.Data).Extended(time.Now())
		case slices.ContainsFunc(s.homes, func(h *home) bool { return h.pod != nil }):
			return stall(ReasonAuthorityLost, "the Secret %s, which holds the cluster's CAs, is missing. Restore it, or scale to 0 and back for new CAs and new client certificates", s.Authority())
		default:
			if secret.Data, err = pki.NewAuthority(time.Now()); err != nil {
				return err
			}
		}
		secret.Data, unusable = brought.into(secret.Data, s.Founding == nil, time.Now())
		return nil
	}})
	if err != nil {
		return err
	}
	s.authority = secret.Data
	if unread != nil {
		unusable = unread
	}
	// A cluster that runs goes on with the CAs that it has. A new one gets no certificates yet.
	if unusable != nil && s.Founding == nil {
		s.authority = nil
	}
	return unusable
}

// brought are the user's own Secrets, each nil unless the spec names it and it can be read.
type brought struct {
	ca, old *corev1.Secret
	// noCA is set if the spec names no CA.
	noCA bool
}

// readBrought uses no cache, which holds only what the operator made.
func (p *Platform) readBrought(ctx context.Context) (b brought, err error) {
	s := p.last
	spec := &s.Document.Spec
	switch {
	case spec.TLS.Issuer != nil:
		b.ca, err = p.issuedCA(ctx)
	case spec.TLS.CA != "":
		b.ca, err = p.namedSecret(ctx, "spec.tls.ca", spec.TLS.CA)
	default:
		b.noCA = true
	}
	if err == nil && s.Adopting() && spec.Adopt != nil && spec.Adopt.Credentials != "" {
		b.old, err = p.namedSecret(ctx, "spec.adopt.credentials", spec.Adopt.Credentials)
	}
	return b, err
}

func (p *Platform) namedSecret(ctx context.Context, field, name string) (*corev1.Secret, error) {
	secret, err := find[corev1.Secret](ctx, p.Live, p.key(name))
	if secret == nil && err == nil {
		err = stall(ReasonCredentialsUnusable, "%s names the Secret %s, which does not exist; make it in this namespace", field, name)
	}
	return secret, err
}

// into returns the authority with as much taken in as can be used.
func (b brought) into(authority pki.Authority, unfounded bool, now time.Time) (pki.Authority, error) {
	if b.ca != nil {
		next, err := authority.Bring(pki.Files(b.ca.Data), unfounded, now)
		if errors.Is(err, pki.ErrRotating) {
			return authority, wait(plan.ReasonRotating, "the CA in the Secret %s is taken up once the present rotation has ended", b.ca.Name)
		} else if err != nil {
			return authority, stall(ReasonCredentialsUnusable, "the CA in the Secret %s is not used: %v", b.ca.Name, err)
		}
		authority = next
	} else if b.noCA {
		next, err := authority.Unbring(unfounded, now)
		if err != nil {
			return authority, wait(plan.ReasonRotating, "spec.tls names no CA any more, and one of Quorate's is yet to be made: %v", err)
		}
		authority = next
	}
	if b.old != nil {
		next, err := authority.Adopting(pki.Files(b.old.Data), now)
		if err != nil {
			return authority, stall(ReasonCredentialsUnusable, "the credentials in the Secret %s are not used: %v", b.old.Name, err)
		}
		authority = next
	}
	return authority, nil
}

// issuedCA asks cert-manager for a CA, and returns the Secret once it has been issued.
func (p *Platform) issuedCA(ctx context.Context) (*corev1.Secret, error) {
	s := p.last
	want := s.CACertificate()
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(manifest.CertificateKind)
	err := p.Live.Get(ctx, p.key(want.GetName()), stored)
	// A Certificate that is there was asked for while that was allowed, or by one who has the right.
	asked := err == nil && equality.Semantic.DeepDerivative(want.Object["spec"], stored.Object["spec"])
	switch barred := s.BarredIssuer(); {
	case barred != "" && !asked && (err == nil || apierrors.IsNotFound(err)):
		return nil, stall(ReasonCredentialsUnusable, "%s", barred)
	case apierrors.IsNotFound(err):
		if err = p.confirm(ctx); err == nil {
			err = p.Live.Create(ctx, want)
		}
	case err != nil:
	case s.checkOwn(stored) != nil:
		return nil, s.checkOwn(stored)
	case !asked:
		stored.Object["spec"] = want.Object["spec"]
		err = p.Live.Update(ctx, stored)
	}
	if apierrors.IsNotFound(err) {
		return nil, stall(ReasonCredentialsUnusable, "spec.tls.issuer needs cert-manager, which is not installed; install it, or put a CA in a Secret and name that in spec.tls.ca")
	} else if err != nil {
		return nil, fmt.Errorf("write the Certificate %s: %w", want.GetName(), err)
	}
	secret, err := find[corev1.Secret](ctx, p.Live, p.key(want.GetName()))
	if err == nil && (secret == nil || len(secret.Data[pki.TLSCert]) == 0) {
		blocker := wait(ReasonCredentialsUnusable, "cert-manager has not issued the CA yet; `kubectl describe certificate %s` says why", want.GetName())
		blocker.Explains = s.Founding == nil // A new cluster gets no pod without its CA.
		if made := stored.GetCreationTimestamp(); !made.IsZero() && time.Since(made.Time) >= cloudPatience {
			blocker.Verdict = plan.Stall
		}
		return nil, blocker
	}
	return secret, err
}

// alignUsers keeps a Secret for root and for each user. The ledger lists them, so that finding one whose
// user has gone takes no search.
func (p *Platform) alignUsers(ctx context.Context) error {
	s := p.last
	auth := resolve.Auth(s.Document)
	var names []member.UserName
	for _, user := range auth.Users {
		names = append(names, user.Name)
	}
	if !slices.Equal(names, s.ledger.Users) {
		if err := p.confirm(ctx); err != nil {
			return err
		}
		for _, name := range s.ledger.Users {
			if slices.Contains(names, name) {
				continue
			}
			if err := removeOwn[corev1.Secret](ctx, p, s.User(name)); err != nil {
				return err
			}
		}
		if err := p.editLedger(ctx, func(l *ledger.Ledger) { l.Users = names }); err != nil {
			return err
		}
	}
	for _, user := range append([]member.User{auth.RootUser(s.Template().ClientTLS)}, auth.Users...) {
		_, err := ensure(ctx, p, wanted[*corev1.Secret]{name: s.User(user.Name), shape: func(secret *corev1.Secret) error {
			return s.ShapeUser(secret, user, s.authority, time.Now())
		}})
		s.note(err)
	}
	return nil
}
