// Package cluster is what the command line needs of a cluster, on either platform.
package cluster

import (
	"cmp"
	"context"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/pki"
)

// Handle reaches one cluster.
type Handle interface {
	// Get returns the stored document and its current status.
	Get(ctx context.Context) (*v1alpha1.EtcdCluster, error)
	// Await returns when the cluster may differ from the result of the last Get, or after the limit.
	Await(ctx context.Context, limit time.Duration)
	// Apply stores a valid document that has its defaults. Paused and RestartedAt stay as they are
	// unless it sets them.
	Apply(ctx context.Context, document *v1alpha1.EtcdCluster) (Change, error)
	// Edit changes the stored spec.
	Edit(ctx context.Context, edit func(*v1alpha1.EtcdClusterSpec)) (Change, error)
	// Preview returns what the planner would be given if the document were applied, and changes nothing.
	// It refuses what Apply would refuse.
	Preview(ctx context.Context, document *v1alpha1.EtcdCluster) (Preview, error)
	// Survey returns the members' cached reports, and a way to reach each agent from this machine.
	Survey(ctx context.Context) (coordinate.Survey, error)
	// Replace marks a member's home as leaving, so that a successor takes its place.
	Replace(ctx context.Context, name member.Name) error
	// UpdateAuthority changes the cluster's CAs by compare-and-swap.
	UpdateAuthority(ctx context.Context, update func(pki.Authority) (pki.Authority, error)) error
	// Connection says how a client on this machine connects as one of the cluster's users.
	Connection(ctx context.Context, user member.UserName) (Connection, error)
	// Probe starts probe traffic from where clients run, and returns once it flows. Finish stops it,
	// checks it, and removes its keys and whatever else was made for it.
	Probe(ctx context.Context, options load.Options) (finish func(context.Context) (load.Result, error), err error)
	// Evidence returns the platform's logs and events, and why any are missing.
	Evidence(ctx context.Context) (files Evidence, missing error)
	Close()
}

// Applied is a file's spec as Apply stores it: what `pause` and `restart` have set outlives it.
func Applied(stored, file v1alpha1.EtcdClusterSpec) v1alpha1.EtcdClusterSpec {
	file.Paused, file.RestartedAt = cmp.Or(file.Paused, stored.Paused), cmp.Or(file.RestartedAt, stored.RestartedAt)
	return file
}

// Evidence is files for a bug report, by their relative paths.
type Evidence map[string][]byte

// MaxLog is the most that Evidence holds of one log.
const MaxLog = 4 << 20

// Change is the result of storing a spec.
type Change struct {
	Generation int64
	// Changed is false if the spec was the same already.
	Changed bool
}

// Preview is a proposed spec beside the cluster as it is.
type Preview struct {
	// Current is nil if the cluster does not exist yet.
	Current     *v1alpha1.EtcdCluster
	Proposed    *v1alpha1.EtcdCluster
	Spec        plan.Spec
	Observation plan.Observation
}

// Connection is what etcdctl needs. The paths are empty where client TLS is disabled.
type Connection struct {
	Endpoints         []string
	CACert, Cert, Key string
	// Username and Password are set for a user that logs in with them.
	Username, Password string
	// Note tells the user what else it takes, such as a port-forward.
	Note string
}
