// Package agent runs one member: a stock etcd, its disk, the gate before its client port, and its probes.
// It decides nothing. Package lifecycle does, and the agent tells it what happens and performs what it asks
// for. It restarts from its disk with no coordinator, and never talks to the Kubernetes API.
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
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/internal/agent/backups"
	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/agent/gate"
	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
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
	backups *backups.Duty
	began   time.Time

	old        oldMembers
	inspecting sync.Mutex
	// tending is held from when the lifecycle has named the writer of backups until that has been started.
	tending sync.Mutex
	// hashing counts the hashes that etcd is making for the agent.
	hashing atomic.Int32
	// serving is closed once the agent has its ports, which no second agent on the same disk gets.
	serving chan struct{}
	// These wake the check loop, the choice of who writes backups, and Run.
	checkNow, dutyNow, exitNow signal

	// mu guards the rest. It is never held across I/O that may wait.
	mu     sync.Mutex
	member *lifecycle.Member
	wake   *time.Timer
	// callers wait for the answers to their orders.
	callers    map[lifecycle.Ticket]chan lifecycle.Answer
	lastTicket lifecycle.Ticket
	facts      facts
	// published is the last report, and changed is closed when the next one has news.
	published member.Report
	changed   chan struct{}
	hold      heldGate
}

// facts is what the agent knows and the lifecycle has no use for.
type facts struct {
	// run is nil while etcd is not running.
	run         *run
	lastLoop    time.Time
	usage       member.Usage
	notes       member.HostNotes
	tenancy     member.Tenancy
	plaintext   member.Plaintext
	uncompacted bool
	// grown and prefixes are what the last tally of the database found.
	grown    member.Growth
	prefixes []member.Holding
	// certificates describes the files whose entry pki.Issued is issued.
	certificates member.Certificates
	issued       string
	// adoption is set on hosts only.
	adoption *member.Adoption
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
		config: config, log: log, etcdLog: etcdLog, tls: agentTLS, peers: agentapi.NewPool(agentTLS), api: http.NewServeMux(), began: now,
		serving: make(chan struct{}), checkNow: make(signal, 1), dutyNow: make(signal, 1), exitNow: make(signal, 1),
		callers: map[lifecycle.Ticket]chan lifecycle.Answer{}, facts: facts{lastLoop: now},
		// A sequence that starts from the clock differs from any that an earlier agent gave out.
		published: member.Report{Sequence: uint64(now.UnixMicro())}, changed: make(chan struct{}),
	}
	clients, err := gate.SafeLimit()
	if err != nil {
		return nil, fmt.Errorf("read the limit on open files: %w", err)
	}
	a.gate = gate.New(a.listenAddress().Client(), clients)
	if a.disk, err = disk.Open(config.DataDir); err != nil {
		return nil, err
	}
	a.member = lifecycle.New(config, a.disk.State(), member.Random[string](), now)
	a.metrics = newMetrics(a)
	a.backups = backups.New(config, a.disk.Database(), etcdLog, func(notes member.BackupNotes) { a.step(lifecycle.WorkersChanged{BackupNotes: notes}) })
	a.route()
	return a, nil
}

// API is where a platform adds routes of its own, before Run.
func (a *Agent) API() *http.ServeMux { return a.api }

// Peers reaches the other agents.
func (a *Agent) Peers() *agentapi.Pool { return a.peers }

// Leave is what SIGTERM does: etcd stops in its turn, and Run then returns.
func (a *Agent) Leave() { a.step(lifecycle.Terminated{}) }

// GracePeriod is how long Run may take to return after Leave.
func (a *Agent) GracePeriod() time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.member.GracePeriod()
}

// Run serves until the member has left. If ctx ends first, etcd stops with no turn.
func (a *Agent) Run(ctx context.Context) error {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	group, running := errgroup.WithContext(running)
	if err := a.serve(running, group); err != nil {
		return err
	}
	close(a.serving)
	for _, loop := range []func(context.Context){a.watch, a.watchOld, a.measure, a.gauge, a.followPeers, a.tendBackups, a.tally} {
		group.Go(func() error { loop(running); return nil })
	}
	for _, ending := range []context.Context{ctx, running} {
		context.AfterFunc(ending, func() { a.step(lifecycle.Interrupted{}) })
	}
	<-a.exitNow
	a.save()
	stop()
	return group.Wait()
}

func (a *Agent) listenAddress() member.Address {
	return member.Address{Host: a.config.ListenHost, Port: a.config.Address.Port}
}
