package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quorate.dev/quorate/internal/core/fleet"
	"quorate.dev/quorate/internal/kube/platform"
	"quorate.dev/quorate/internal/sys/version"
	"quorate.dev/quorate/internal/wire/observe"
)

// clusterKey is an EtcdCluster's namespace and name.
type clusterKey = types.NamespacedName

type operator struct {
	options    Options
	log        *slog.Logger
	live       client.Client
	cache      cache.Cache
	observer   *observe.Observer[clusterKey]
	leadership *leadership
	metrics    *metrics

	// queue is set before the first reconcile, and so before anything can wake a cluster.
	queue  atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
	synced atomic.Bool
	warm   atomic.Bool
	// surveyed is set once this replica, as the leader, has seen every cluster.
	surveyed atomic.Bool
	chores   chores

	mu       sync.Mutex
	stewards map[clusterKey]*steward
}

// Run runs an operator until ctx ends. It outlasts any outage of the API server.
func Run(ctx context.Context, config *rest.Config, options Options, log *slog.Logger) error {
	live, err := platform.NewClient(config)
	if err != nil {
		return err
	}
	o := &operator{options: options, log: log, live: live, stewards: map[clusterKey]*steward{}}
	o.chores.fleet = fleet.New[clusterKey](options.Limits)
	o.observer = observe.NewObserver(options.CollectPeriod, o.wake)
	if o.leadership, err = newLeadership(config, options, log, o.takeOver); err != nil {
		return err
	}
	o.metrics = newMetrics(o)
	if o.cache, err = newCache(config, live, options.WatchNamespace); err != nil {
		return err
	}
	controller, err := o.newController(ctx)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Listen)
	if err != nil {
		return fmt.Errorf("serve metrics and probes (--listen chooses another address): %w", err)
	}
	log.Info("starting", "version", version.Version, "watchNamespace", options.WatchNamespace, "clusterDomain", options.Domain, "listen", listener.Addr().String())

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return o.serve(ctx, listener) })
	group.Go(func() error { return o.cache.Start(ctx) })
	group.Go(func() error {
		o.observer.Run(ctx)
		return nil
	})
	group.Go(func() error {
		if !o.cache.WaitForCacheSync(ctx) {
			return nil
		}
		o.synced.Store(true)
		// Holding the Lease vouches for every status, so a replica that cannot work must not take it.
		group.Go(func() error { return o.leadership.campaign(ctx) })
		return controller.Start(ctx)
	})
	return group.Wait()
}

func (o *operator) serve(ctx context.Context, listener net.Listener) error {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", o.metrics.handler())
	o.handleProbes(mux)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve metrics and probes: %w", err)
	}
	return nil
}

func (o *operator) wake(key clusterKey) {
	if queue := o.queue.Load(); queue != nil {
		(*queue).Add(reconcile.Request{NamespacedName: key})
	}
}

func (o *operator) wakeAll() {
	for _, s := range o.allStewards() {
		o.wake(s.key)
	}
}
