// Package agent supervises one stock etcd and its disk, answers probes, and fronts the client port.
// It restarts from its disk with no coordinator, and never talks to the Kubernetes API.
package agent

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/agent/gate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdproc"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/pki"
)

// Agent runs one member. A process holds one agent, which changes the working directory.
type Agent struct {
	config  member.Config
	log     *slog.Logger
	etcdLog io.Writer
	disk    *disk.Disk
	gate    *gate.Gate
	tls     *tls.Config
	peers   *agentapi.Pool
	api     *http.ServeMux
	metrics *metrics
	backups backupState

	old        oldMembers
	inspecting sync.Mutex

	// busy is held by whatever starts or stops etcd, or holds the member's turn.
	busy token
	// refusals is guarded by busy.
	refusals refusals
	// checkNow and superviseNow wake the two loops.
	checkNow, superviseNow signal

	mu    sync.Mutex
	facts facts
	// published is the last report, and changed is closed when the next one differs from it.
	published member.Report
	changed   chan struct{}
	hold      heldGate
}

// New opens the member's disk. etcd's log goes to etcdLog.
func New(config member.Config, log *slog.Logger, etcdLog io.Writer) (*Agent, error) {
	if err := os.MkdirAll(config.RunDir, 0o700); err != nil {
		return nil, fmt.Errorf("make the directory for etcd's sockets: %w", err)
	}
	if err := os.Chdir(config.RunDir); err != nil {
		return nil, err
	}
	agentTLS, err := pki.AgentTLS(pki.Dir(config.CertDir))
	if err != nil {
		return nil, err
	}
	now := time.Now()
	a := &Agent{
		config: config, log: log, etcdLog: etcdLog, tls: agentTLS,
		peers: agentapi.NewPool(agentTLS),
		api:   http.NewServeMux(),
		busy:  make(token, 1), checkNow: make(signal, 1), superviseNow: make(signal, 1),
		facts: facts{runID: member.Random[member.RunID](), leaderSince: now, lastLoop: now},
		// A sequence that starts from the clock differs from any that an earlier agent gave out.
		published: member.Report{Sequence: uint64(now.UnixMicro())},
		changed:   make(chan struct{}),
	}
	a.gate = gate.New(a.listenAddress().Client(), etcdproc.ClientSocket)
	if a.disk, err = disk.Open(config.DataDir); err != nil {
		return nil, err
	}
	a.metrics = newMetrics(a)
	a.route()
	a.prepareBackups()
	return a, nil
}

// API is where a platform adds routes of its own, before Run.
func (a *Agent) API() *http.ServeMux { return a.api }

// Peers reaches the other agents.
func (a *Agent) Peers() *agentapi.Pool { return a.peers }

// Run serves until ctx ends, and then stops etcd without a turn. Call Leave first to stop in good order.
func (a *Agent) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	if err := a.serve(ctx, group); err != nil {
		return err
	}
	group.Go(func() error { a.supervise(ctx); return nil })
	group.Go(func() error { a.watch(ctx); return nil })
	group.Go(func() error { a.measure(ctx); return nil })
	group.Go(func() error { a.tendBackups(ctx); return nil })
	group.Go(func() error { a.compareHashes(ctx); return nil })
	group.Go(func() error { a.watchOld(ctx); return nil })
	<-ctx.Done()
	a.shutDown()
	return group.Wait()
}

func (a *Agent) listenAddress() member.Address {
	return member.Address{Host: a.config.ListenHost, Port: a.config.Address.Port}
}

func (a *Agent) onHosts() bool { return a.config.Template == nil }

// template is what the next start of etcd runs. It is nil on a host with an empty disk.
func (a *Agent) template() *member.Template {
	if a.onHosts() {
		return a.disk.State().Template
	}
	return a.config.Template
}

// token is a lock that can be tried, and waited for with a deadline.
type token chan struct{}

func (t token) try() bool {
	select {
	case t <- struct{}{}:
		return true
	default:
		return false
	}
}

func (t token) take(ctx context.Context) bool {
	select {
	case t <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (t token) release() { <-t }

// signal wakes a loop. Signals that come while the loop works count as one.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// await returns on a signal or after the limit. It reports whether ctx is still live.
func (s signal) await(ctx context.Context, limit time.Duration) bool {
	select {
	case <-s:
	case <-time.After(limit):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func sleep(ctx context.Context, d time.Duration) bool { return signal(nil).await(ctx, d) }
