package operator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/sys/health"
)

func (o *operator) handleProbes(mux *http.ServeMux) {
	health.Handle(mux, "/livez", o.logged("collection-timely", func() error {
		return checkTimely(time.Since(o.observer.LastPass()), o.options.CollectPeriod)
	}))
	health.Handle(mux, "/readyz",
		o.logged("informer-sync", o.checkSynced),
		o.logged("cache-warm", o.checkWarm),
		o.logged("members-reached", func() error { return checkReached(o.observer.Coverage()) }),
	)
}

// logged is for the kubelet, which keeps no probe's answer.
func (o *operator) logged(name string, run func() error) health.Check {
	return health.Check{Name: name, Run: func() error {
		err := run()
		if err != nil {
			o.log.Warn("a health check failed", "check", name, "reason", err.Error())
		}
		return err
	}}
}

func checkTimely(sinceLastPass, period time.Duration) error {
	if sinceLastPass > period*3/2 {
		return fmt.Errorf("the last collection pass began %s ago, and the period is %s", sinceLastPass.Round(time.Millisecond), period)
	}
	return nil
}

func checkReached(tracked, reached int) error {
	if tracked > 0 && reached == 0 {
		return fmt.Errorf("none of %d members answers; check that this pod can reach port 2382 of theirs", tracked)
	}
	return nil
}

func (o *operator) checkSynced() error {
	if !o.synced.Load() {
		return errors.New("the informers have not synced; check the API server, the CRD and the operator's RBAC")
	}
	return nil
}

// checkWarm passes for good once every cluster has been looked at: a new cluster is no reason to turn unready.
func (o *operator) checkWarm() error {
	if o.warm.Load() {
		return nil
	}
	if err := o.checkSynced(); err != nil {
		return err
	}
	var clusters v1alpha1.EtcdClusterList
	if err := o.cache.List(context.Background(), &clusters, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the clusters: %w", err)
	}
	seen := map[clusterKey]bool{}
	for _, s := range o.allStewards() {
		seen[s.key] = s.status.Load() != nil
	}
	for i := range clusters.Items {
		if key := client.ObjectKeyFromObject(&clusters.Items[i]); !seen[key] && clusters.Items[i].DeletionTimestamp == nil {
			return fmt.Errorf("the cluster %s has not been collected from yet", key)
		}
	}
	o.warm.Store(true)
	return nil
}
