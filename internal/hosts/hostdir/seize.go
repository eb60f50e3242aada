package hostdir

import (
	"context"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/hosts/register"
)

// Seize is Edit for a cluster that has lost the majority of its agents.
func (h *Handle) Seize(ctx context.Context, edit func(*v1alpha1.EtcdClusterSpec)) error {
	_, err := h.platform.Seize(ctx, func(record *register.Record) error {
		_, err := editDocument(record, edit)
		return err
	})
	h.remember()
	return err
}

// HasMajority reports whether enough agents answer for Edit to work.
func (h *Handle) HasMajority(ctx context.Context) bool { return h.platform.HasMajority(ctx) }
