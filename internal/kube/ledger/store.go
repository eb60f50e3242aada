package ledger

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/kube/manifest"
)

// Update changes a stored ledger by compare-and-swap, and writes nothing if nothing changed. The change
// may be called more than once. The client must read from no cache.
func Update(ctx context.Context, live client.Client, names manifest.Names, change func(*Ledger) error) error {
	return retry.OnError(retry.DefaultRetry, apierrors.IsConflict, func() error {
		var stored corev1.ConfigMap
		if err := live.Get(ctx, client.ObjectKey{Namespace: names.Namespace, Name: names.Ledger()}, &stored); err != nil {
			return fmt.Errorf("read the ledger: %w", err)
		}
		ledger, err := Decode(&stored)
		if err != nil {
			return err
		}
		before := stored.Data
		if err := change(&ledger); err != nil {
			return err
		}
		if err := ledger.Encode(&stored); err != nil || maps.Equal(before, stored.Data) {
			return err
		}
		if err := live.Update(ctx, &stored); err != nil {
			return fmt.Errorf("write the ledger: %w", err)
		}
		return nil
	})
}
