package hostdir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/conditions"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/platform"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
	"quorate.dev/quorate/internal/wire/pki"
)

// Handle implements cluster.Handle by asking the agents. It is not safe for concurrent use.
type Handle struct {
	dir      Dir
	pool     *agentapi.Pool
	platform *platform.Platform
	// saved is the ballot of the directory's own copy.
	saved register.Ballot
	last  coordinate.Survey
}

var _ cluster.Handle = (*Handle)(nil)

// Open returns a handle on the directory's cluster.
func (d Dir) Open() (*Handle, error) {
	known, err := d.Known()
	if err != nil {
		return nil, err
	}
	stale := d.provide(known.Record) // What is there may do, as in a directory that is read-only.
	config, err := pki.AgentTLS(d.Coordinator())
	if err != nil {
		return nil, fmt.Errorf("the credentials in %s: %w", d.Credentials(), cmp.Or(stale, err))
	}
	pool := agentapi.NewPool(config)
	own, _ := register.ReadCopy(d.RecordPath())
	hosts := platform.New(pool, known)
	hosts.Credentials = d.Credentials()
	return &Handle{dir: d, pool: pool, platform: hosts, saved: own.Accepted}, nil
}

// Record is the newest record seen.
func (h *Handle) Record() *register.Record { return h.platform.Known().Record }

// remember keeps the directory's copy current, since the hosts that it names may all be replaced in time.
func (h *Handle) remember() {
	if known := h.platform.Known(); known.Accepted > h.saved && h.dir.provide(known.Record) == nil && known.Write(h.dir.RecordPath()) == nil {
		h.saved = known.Accepted
	}
}

// Survey implements cluster.Handle.
func (h *Handle) Survey(ctx context.Context) (coordinate.Survey, error) {
	h.last = h.platform.Look(ctx, observe.Cached)
	h.remember()
	return h.last, ctx.Err()
}

// Get implements cluster.Handle. Its status is current even where no coordinator runs.
func (h *Handle) Get(ctx context.Context) (*v1alpha1.EtcdCluster, error) {
	survey, err := h.Survey(ctx)
	if err != nil {
		return nil, err
	}
	document, err := DocumentOf(h.Record())
	if err != nil {
		return nil, err
	}
	document.Status = summary.Status(document, coordinate.Assess(survey), time.Now())
	if quorate := meta.FindStatusCondition(document.Status.Conditions, v1alpha1.ConditionQuorate); quorate != nil && quorate.Reason == conditions.ReasonUnobserved {
		if _, local := h.dir.Binaries(); local {
			quorate.Message += "; `quorate up` starts them"
		}
	}
	return document, nil
}

// Await implements cluster.Handle.
func (h *Handle) Await(ctx context.Context, limit time.Duration) { h.last.AwaitChange(ctx, limit) }

// Apply implements cluster.Handle.
func (h *Handle) Apply(ctx context.Context, document *v1alpha1.EtcdCluster) (cluster.Change, error) {
	return h.change(ctx, func(record *register.Record) (changed bool, err error) {
		*record, changed, err = h.dir.Propose(*record, document)
		return changed, err
	})
}

// Edit implements cluster.Handle.
func (h *Handle) Edit(ctx context.Context, edit func(*v1alpha1.EtcdClusterSpec)) (cluster.Change, error) {
	return h.change(ctx, func(record *register.Record) (bool, error) { return editDocument(record, edit) })
}

func (h *Handle) change(ctx context.Context, change func(*register.Record) (bool, error)) (cluster.Change, error) {
	var result cluster.Change
	record, err := h.platform.Update(ctx, func(record *register.Record) error {
		changed, err := change(record)
		result.Changed = result.Changed || changed // A second attempt may find the first one's work.
		return err
	})
	if errors.Is(err, register.ErrNoMajority) {
		if _, local := h.dir.Binaries(); local {
			return result, fmt.Errorf("the change is not confirmed; is `quorate up` running? %w", err)
		}
		if h.platform.Known().Accepted == 0 {
			return result, fmt.Errorf("the change is not confirmed; a new cluster needs every host, so boot them all, or correct the list and render again: %w", err)
		}
		return result, fmt.Errorf("the change is not confirmed; try again when a majority of the hosts are up: %w", err)
	}
	h.remember()
	result.Generation = record.Generation
	return result, err
}

// Preview implements cluster.Handle.
func (h *Handle) Preview(ctx context.Context, document *v1alpha1.EtcdCluster) (cluster.Preview, error) {
	current, err := h.Get(ctx)
	if err != nil {
		return cluster.Preview{}, err
	}
	record, _, err := h.dir.Propose(*h.Record(), document)
	if err == nil {
		err = h.platform.Admit(ctx, &record)
	}
	if err != nil {
		return cluster.Preview{}, err
	}
	proposed, err := DocumentOf(&record)
	survey := platform.Reconsider(h.last, &record)
	imagineBooted(survey.Observation, h.Record())
	return cluster.Preview{Current: current, Proposed: proposed, Spec: survey.Spec, Observation: survey.Observation}, err
}

// Replace implements cluster.Handle.
func (h *Handle) Replace(ctx context.Context, name member.Name) error {
	_, err := h.change(ctx, func(record *register.Record) (bool, error) {
		return true, record.Replace(name)
	})
	return err
}

// UpdateAuthority implements cluster.Handle.
func (h *Handle) UpdateAuthority(ctx context.Context, update func(pki.Authority) (pki.Authority, error)) error {
	var first pki.Authority
	_, err := h.change(ctx, func(record *register.Record) (bool, error) {
		if first != nil && first.Equal(record.Authority) { // A second attempt has found the first one's work.
			return true, nil
		}
		err := record.UpdateAuthority(h.dir.Credentials(), update)
		first = record.Authority
		return true, err
	})
	return err
}

// Close implements cluster.Handle.
func (h *Handle) Close() { h.pool.Close() }
