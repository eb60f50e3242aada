package agent

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/wire/pki"
)

// gaugeLimit ends one round of measurements before the next is due.
const gaugeLimit = lifecycle.CheckPeriod * 9 / 10

const snapshotsSending = "etcd_network_snapshot_send_inflights_total"

// gauges measure one run of etcd.
type gauges struct {
	run   *run
	probe *disk.Probe
	// syncs and commit are as of the last scrape.
	syncs  histogram
	commit uint64
}

// gauge tells the lifecycle how fast the disk and the links are. No figure holds up another.
func (a *Agent) gauge(ctx context.Context) {
	links := etcdlink.NewPeerProbe(pki.ProbeTLS(pki.Dir(a.config.CertDir)))
	defer links.Close()
	var g gauges
	for began := time.Now(); sleep(ctx, lifecycle.CheckPeriod-time.Since(began)); {
		began = time.Now()
		a.mu.Lock()
		r, peers := a.facts.run, a.member.Probed()
		a.mu.Unlock()
		if r != g.run {
			g.probe.Close()
			if g = (gauges{run: r}); r != nil {
				g.probe = a.disk.NewProbe()
			}
		}
		if r != nil {
			a.step(a.measureOnce(ctx, &g, links, peers))
		}
	}
	g.probe.Close()
}

func (a *Agent) measureOnce(ctx context.Context, g *gauges, links *etcdlink.PeerProbe, peers member.Peers) lifecycle.Measured {
	ctx, cancel := context.WithTimeout(ctx, gaugeLimit)
	defer cancel()
	figures := lifecycle.Measured{Run: g.run.id, RoundTrips: map[member.ID]time.Duration{}, Busy: a.hashing.Load() > 0 || a.backups.Rebuilding()}
	trips := make([]time.Duration, len(peers))
	var group sync.WaitGroup
	for i, peer := range peers {
		group.Go(func() { trips[i] = links.RoundTrip(ctx, peer.PeerURL) })
	}
	// A scrape costs etcd more than all else that it does at rest, and an idle etcd has no syncs to tell of.
	if report := a.Report(); report.Commit != g.commit || !report.Prompt() || report.Leads() && a.metrics.lastSum(snapshotsSending) > 0 {
		g.commit = report.Commit
		g.read(a.metrics.ofEtcd(ctx), peers, &figures)
	}
	if figures.Sync == 0 {
		figures.Sync = g.probe.Sync(ctx)
	}
	group.Wait()
	for i, peer := range peers {
		figures.RoundTrips[peer.ID] = trips[i]
	}
	figures.At = time.Now()
	return figures
}

func (g *gauges) read(metrics etcdlink.Metrics, peers member.Peers, figures *lifecycle.Measured) {
	if metrics == nil {
		return
	}
	syncs := histogramOf(metrics, walSyncs)
	if syncs.count > g.syncs.count {
		figures.Sync = syncs.meanSince(g.syncs, 0)
	}
	g.syncs = syncs
	figures.ReceivesNothing = metrics.Sum("etcd_network_snapshot_receive_inflights_total", nil) == 0
	for _, peer := range peers {
		to := fmt.Appendf(nil, `To="%s"`, peer.ID)
		if metrics.Sum(snapshotsSending, func(labels []byte) bool { return bytes.Contains(labels, to) }) > 0 {
			figures.Sending = append(figures.Sending, peer.ID)
		}
	}
}
