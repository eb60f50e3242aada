package platform

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"

	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/pki"
)

// UpdateAuthority changes the CAs by compare-and-swap.
func (p *Platform) UpdateAuthority(ctx context.Context, update func(pki.Authority) (pki.Authority, error)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var secret corev1.Secret
		if err := p.Live.Get(ctx, p.key(p.names.Authority()), &secret); err != nil {
			return err
		}
		next, err := update(secret.Data)
		if err != nil || next.Equal(secret.Data) {
			return err
		}
		secret.Data = next
		return p.Live.Update(ctx, &secret)
	})
}

// AdvanceRotation implements coordinate.Platform.
func (p *Platform) AdvanceRotation(ctx context.Context, step plan.AdvanceRotation) error {
	return p.UpdateAuthority(ctx, func(a pki.Authority) (pki.Authority, error) { return a.Advance(step.Reached), nil })
}

// Inherit implements coordinate.Platform.
func (p *Platform) Inherit(ctx context.Context, step plan.Inherit) error {
	return p.UpdateAuthority(ctx, func(a pki.Authority) (pki.Authority, error) { return a.Inherit(step.Inheritance) })
}
