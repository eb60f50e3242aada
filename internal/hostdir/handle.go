package hostdir

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/agentapi"
	"quorate.dev/quorate/internal/cluster"
	"quorate.dev/quorate/internal/coordinate"
	"quorate.dev/quorate/internal/hosts"
	"quorate.dev/quorate/internal/load"
	"quorate.dev/quorate/internal/member"
	"quorate.dev/quorate/internal/observe"
	"quorate.dev/quorate/internal/pki"
	"quorate.dev/quorate/internal/plan"
	"quorate.dev/quorate/internal/summary"
)

// Handle implements cluster.Handle by asking the agents. It is not safe for concurrent use.
type Handle struct {
	dir      Dir
	pool     *agentapi.Pool
	platform *hosts.Platform
	// saved is the ballot of the directory's own copy.
	saved hosts.Ballot
	last  coordinate.Survey
}

var _ cluster.Handle = (*Handle)(nil)

// Open returns a handle on the directory's cluster.
func (d Dir) Open() (*Handle, error) {
	known, err := d.Known()
	if err != nil {
		return nil, err
	}
	config, err := pki.AgentTLS(d.Credentials())
	if err != nil {
		return nil, fmt.Errorf("the credentials in %s: %w", d.Credentials(), err)
	}
	pool := agentapi.NewPool(config)
	own, _ := hosts.ReadCopy(d.RecordPath())
	return &Handle{dir: d, pool: pool, platform: hosts.NewPlatform(pool, known), saved: own.Accepted}, nil
}

// Record is the newest record seen.
func (h *Handle) Record() *hosts.Record { return h.platform.Known().Record }

// remember keeps the directory's copy current, since the hosts that it names may all be replaced in time.
func (h *Handle) remember() {
	if known := h.platform.Known(); known.Accepted > h.saved && known.Write(h.dir.RecordPath()) == nil {
		h.saved = known.Accepted
	}
}

// Survey implements cluster.Handle.
func (h *Handle) Survey(ctx context.Context) (coordinate.Survey, error) {
	h.last = h.platform.Look(ctx, observe.Cached)
	h.remember()
	return h.last, ctx.Err()
}

// Get asks the planner itself, so its status is current even where no coordinator runs.
func (h *Handle) Get(ctx context.Context) (*v1alpha1.EtcdCluster, error) {
	survey, err := h.Survey(ctx)
	if err != nil {
		return nil, err
	}
	document, err := DocumentOf(h.Record())
	if err != nil {
		return nil, err
	}
	outcome := coordinate.Outcome{Survey: survey, Decision: plan.Next(survey.Spec, survey.Observation)}
	for _, report := range survey.Observation.Reports() {
		if report != nil && report.StepError != "" && outcome.Decision.Step != nil {
			outcome.StepError = errors.New(report.StepError)
		}
	}
	document.Status = summary.Status(outcome, nil, time.Now())
	return document, nil
}

// Await implements cluster.Handle.
func (h *Handle) Await(ctx context.Context, limit time.Duration) { h.last.AwaitChange(ctx, limit) }

// Apply implements cluster.Handle.
func (h *Handle) Apply(ctx context.Context, document *v1alpha1.EtcdCluster) (cluster.Change, error) {
	return h.change(ctx, func(record *hosts.Record) (changed bool, err error) {
		*record, changed, err = h.dir.Propose(*record, document)
		return changed, err
	})
}

// Edit implements cluster.Handle.
func (h *Handle) Edit(ctx context.Context, edit func(*v1alpha1.EtcdClusterSpec)) (cluster.Change, error) {
	return h.change(ctx, func(record *hosts.Record) (bool, error) {
		document, err := DocumentOf(record)
		if err != nil {
			return false, err
		}
		edit(&document.Spec)
		return storeDocument(record, document)
	})
}

func (h *Handle) change(ctx context.Context, change func(*hosts.Record) (bool, error)) (cluster.Change, error) {
	var result cluster.Change
	record, err := h.platform.Update(ctx, func(record *hosts.Record) error {
		changed, err := change(record)
		result.Changed = result.Changed || changed // A second attempt may find the first one's work.
		return err
	})
	if errors.Is(err, hosts.ErrNoMajority) {
		if _, local := h.dir.Binaries(); local {
			return result, fmt.Errorf("the change is not confirmed; is `quorate up` running? %w", err)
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
	if err != nil {
		return cluster.Preview{}, err
	}
	proposed, err := DocumentOf(&record)
	survey := hosts.Reconsider(h.last, &record)
	imagineBooted(survey.Observation, h.Record())
	return cluster.Preview{Current: current, Proposed: proposed, Spec: survey.Spec, Observation: survey.Observation}, err
}

// Replace implements cluster.Handle.
func (h *Handle) Replace(ctx context.Context, name member.Name) error {
	_, err := h.change(ctx, func(record *hosts.Record) (bool, error) {
		return true, record.Replace(name)
	})
	return err
}

// Connection implements cluster.Handle.
func (h *Handle) Connection(ctx context.Context) (cluster.Connection, error) {
	if _, err := h.Survey(ctx); err != nil {
		return cluster.Connection{}, err
	}
	var connection cluster.Connection
	record := h.Record()
	for _, host := range record.Hosts {
		connection.Endpoints = append(connection.Endpoints, host.Address.ClientURL(record.Template.ClientTLS))
	}
	if record.Template.ClientTLS {
		connection.CACert, connection.Cert, connection.Key = h.dir.Path("pki", pki.CACert), h.dir.Path("pki", pki.TLSCert), h.dir.Path("pki", pki.TLSKey)
	}
	return connection, nil
}

// Probe implements cluster.Handle.
func (h *Handle) Probe(ctx context.Context, options load.Options) (func(context.Context) (load.Result, error), error) {
	connection, err := h.Connection(ctx)
	if err != nil {
		return nil, err
	}
	var config *tls.Config
	if connection.CACert != "" {
		if config, err = pki.ClientTLS(h.dir.Credentials()); err != nil {
			return nil, err
		}
	}
	client, err := load.Dial(connection.Endpoints, config)
	if err != nil {
		return nil, err
	}
	run, err := load.Start(ctx, client, options)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	return func(ctx context.Context) (load.Result, error) {
		defer client.Close()
		return run.Finish(ctx)
	}, nil
}

// Close implements cluster.Handle.
func (h *Handle) Close() { h.pool.Close() }
