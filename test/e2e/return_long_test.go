//go:build e2e && long && linux

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
)

// The log is so short that the member soon needs a snapshot. In every other round the cut catches one on its way,
// which leaves the leader sending to a pod that is then gone.
func TestAMemberThatWasUpdatedWhileCutOffReturns(t *testing.T) {
	const shortLog = "etcd: {flags: {snapshot-count: 20, snapshot-catchup-entries: 10}}"
	c := newCluster(t, shortLog)
	etcd := c.dial()
	must(t, put(etcd, "/ballast", strings.Repeat("x", 1<<20)))
	flow := c.traffic()
	for round := range 10 {
		before := c.awaitReady()
		sick, settled := followers(before)[round%2], time.Now()
		heal := breakNode(t, sick.Node, theLab.CutPeers, theLab.Heal)
		c.awaitState(sick.Name, member.Isolated)
		if round%2 == 0 { // A leader cuts no log for 30 s after it has sent a snapshot, and no metric shows that.
			time.Sleep(time.Until(settled.Add(30 * time.Second)))
		}
		for range 200 { // etcd cuts its log every 100 entries at most.
			eventually(t, "a write", func() error { return put(etcd, "/ahead", "") })
		}
		if round%2 == 0 {
			must(t, theLab.CutSnapshots(t.Context(), sick.Node))
			eventually(t, "a snapshot to be on its way", func() error {
				metrics, err := fetch(t.Context(), sick.ProbeURL+"/metrics")
				if etcdlink.Metrics(metrics).Sum("etcd_network_snapshot_receive_inflights_total", nil) == 0 {
					return errors.Join(err, errors.New("none is"))
				}
				return nil
			})
			must(t, theLab.CutPeers(t.Context(), sick.Node))
		}
		c.apply(fmt.Sprintf("%s, restartedAt: '2030-01-01T00:00:%02dZ'", shortLog, round))
		c.await(sick.Name+" to bootstrap on the new spec", func(s status) bool {
			m := memberNamed(s, sick.Name)
			return m.UpToDate && m.State == string(member.Bootstrapping)
		})
		heal()
		healed := time.Now()
		c.awaitState(sick.Name, member.Serving)
		t.Logf("%s serves %s after the cut's end", sick.Name, time.Since(healed).Round(100*time.Millisecond))
	}
	t.Log(flow.expectIntact())
}
