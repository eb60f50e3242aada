package operator

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"quorate.dev/quorate/internal/core/member"
)

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	renewEvery    = 2 * time.Second
)

// leadership competes for the Lease. A replica that loses it goes back to standing by, where most
// operators exit: an outage of the API server must restart nothing.
type leadership struct {
	lock    resourcelock.Interface
	log     *slog.Logger
	elected func(term context.Context)
	term    atomic.Pointer[context.Context]
}

func newLeadership(config *rest.Config, options Options, log *slog.Logger, elected func(term context.Context)) (*leadership, error) {
	config = rest.CopyConfig(config)
	config.Timeout = renewDeadline / 2 // One request that hangs must not cost the Lease.
	leases, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("make a client for the Lease: %w", err)
	}
	// A pod's name is unique, and lets a restarted container carry on without waiting for the Lease to expire.
	identity := os.Getenv("POD_NAME")
	if identity == "" {
		host, _ := os.Hostname()
		identity = host + "-" + string(member.Random[member.RunID]())
	}
	return &leadership{log: log, elected: elected, lock: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: options.OperatorNamespace, Name: options.LeaseName},
		Client:    leases, LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}}, nil
}

// current returns a context that ends with this replica's term, if it leads.
func (l *leadership) current() (term context.Context, leads bool) {
	if stored := l.term.Load(); stored != nil && (*stored).Err() == nil {
		return *stored, true
	}
	return nil, false
}

func (l *leadership) campaign(ctx context.Context) error {
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Lock: l.lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: renewEvery,
			// A step that is still in flight does no harm: two coordinators may run at once.
			ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(term context.Context) {
					l.log.Info("leading")
					l.term.Store(&term)
					l.elected(term)
				},
				OnStoppedLeading: func() { l.log.Info("not leading") },
			},
		})
		if err != nil {
			return fmt.Errorf("compete for the Lease: %w", err)
		}
		elector.Run(ctx)
	}
	return nil
}
