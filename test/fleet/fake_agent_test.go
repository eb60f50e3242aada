//go:build bench && linux

package fleet

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/pki"
)

// fakeAgent speaks the agent's API under a member's real certificates. It serves as soon as its whole cluster has grants.
type fakeAgent struct {
	tls     *tls.Config
	granted atomic.Bool

	mu      sync.Mutex
	report  member.Report
	changed chan struct{}
	dead    bool
	conns   []net.Conn
}

func newFakeAgent(config member.Config, files pki.Files) (*fakeAgent, error) {
	server, err := pki.AgentTLS(files)
	if err != nil {
		return nil, err
	}
	certificates, err := pki.Inspect(files)
	if err != nil {
		return nil, err
	}
	return &fakeAgent{tls: server, changed: make(chan struct{}), dead: true, report: member.Report{
		Name: config.Name, Sequence: 1, State: member.Waiting,
		OnDisk:  member.OnDisk{Disk: member.Random[member.DiskID]()},
		Process: member.Process{Version: config.Template.Version, Certificates: certificates},
	}}, nil
}

func (a *fakeAgent) update(change func(*member.Report)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.report)
	a.report.Sequence++
	close(a.changed)
	a.changed = make(chan struct{})
}

// start is a new pod, with the same disk.
func (a *fakeAgent) start(template member.Template, serves bool) {
	a.update(func(r *member.Report) {
		r.Run, r.Template = member.Random[member.RunID](), template.Digest()
		if r.HasData {
			r.State, r.Fault, r.Running, r.StartedAt = member.Serving, "", serves, time.Now()
		}
		if !serves {
			r.State, r.Fault = member.Failed, member.Rejected
		}
	})
	a.setDead(false)
}

func (a *fakeAgent) found(grant member.Grant) {
	a.update(func(r *member.Report) {
		if r.Running {
			return
		}
		r.Members = slices.Clone(grant.Members)
		for i := range r.Members {
			if r.Members[i].ID = member.ID(i + 1); r.Members[i].Name == r.Name {
				r.ID = r.Members[i].ID
			}
		}
		r.State, r.Token, r.HasData, r.Running, r.Redialled, r.StartedAt = member.Serving, grant.Token, true, true, true, time.Now()
		r.ClusterID, r.Leader, r.Term, r.Commit, r.Applied, r.HealthyFor, r.LeaderFor = 1, 1, 2, 9, 9, time.Hour, time.Hour
		r.DBSize, r.DBSizeInUse, r.Quota, r.DiskFree, r.StorageMinor = 1<<20, 1<<20, 2<<30, 10<<30, 7
		r.Usage = member.Usage{MeasuredAt: time.Now(), ResidentBytes: 32 << 20, QuotaBytes: r.Quota}
	})
}

func (a *fakeAgent) reportAfter(ctx context.Context, query agentapi.ReportQuery) member.Report {
	a.mu.Lock()
	current, changed := a.report.Sequence, a.changed
	a.mu.Unlock()
	if current == query.After {
		select {
		case <-changed:
		case <-time.After(query.Hold()):
		case <-ctx.Done():
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.report.CheckedAt = time.Now()
	return a.report
}

// setDead closes the agent's connections and takes no more, as if its process had been killed.
func (a *fakeAgent) setDead(dead bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, conn := range a.conns {
		_ = conn.Close()
	}
	a.dead, a.conns = dead, nil
}

func (a *fakeAgent) accept(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.dead {
		return nil, errors.New("the agent is dead")
	}
	a.conns = append(a.conns, hello.Conn)
	return a.tls.GetConfigForClient(hello)
}

// fakeAgents share one listener, and are told apart by the loopback address that was dialled.
type fakeAgents struct{ byAddress sync.Map }

func (f *fakeAgents) at(address string) *fakeAgent {
	agent, _ := f.byAddress.Load(address)
	return agent.(*fakeAgent)
}

func (f *fakeAgents) dialled(address net.Addr) *fakeAgent {
	return f.at(address.(*net.TCPAddr).IP.String())
}

// clusterOf returns the agent that a request is for, and its peers.
func (f *fakeAgents) clusterOf(request context.Context) (agents []*fakeAgent) {
	address := request.Value(http.LocalAddrContextKey).(*net.TCPAddr).IP.To4()
	for ordinal := range byte(replicas) {
		agents = append(agents, f.at(net.IPv4(address[0], ordinal+1, address[2], address[3]).String()))
	}
	return agents
}

func serveFakeAgents(b *testing.B) *fakeAgents {
	f := &fakeAgents{}
	called := func(ctx context.Context) *fakeAgent { return f.dialled(ctx.Value(http.LocalAddrContextKey).(net.Addr)) }
	report := func(ctx context.Context, query agentapi.ReportQuery) (member.Report, error) {
		return called(ctx).reportAfter(ctx, query), nil
	}
	mux := http.NewServeMux()
	agentapi.Report.Handle(mux, report)
	agentapi.NextReport.Handle(mux, report)
	agentapi.HandleOrder(mux, agentapi.Grant, func(ctx context.Context, order member.GrantOrder) error {
		called(ctx).granted.Store(true)
		// Two alone would have to name a leader among themselves, and list the third as not yet started.
		if all := f.clusterOf(ctx); !slices.ContainsFunc(all, func(a *fakeAgent) bool { return !a.granted.Load() }) {
			for _, agent := range all {
				agent.found(order.Grant)
			}
		}
		return nil
	})
	agentapi.HandleOrder(mux, agentapi.HandOff, func(ctx context.Context, order member.HandOffOrder) error {
		for _, agent := range f.clusterOf(ctx) {
			agent.update(func(r *member.Report) { r.Leader, r.Term = order.To, r.Term+1 })
		}
		return nil
	})
	server := &http.Server{Handler: mux, ErrorLog: log.New(io.Discard, "", 0), TLSConfig: &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			return f.dialled(hello.Conn.LocalAddr()).accept(hello)
		},
	}}
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp4", ":"+strconv.Itoa(manifest.AgentPort))
	must(b, err)
	go func() { _ = server.ServeTLS(listener, "", "") }()
	b.Cleanup(func() { _ = server.Close() })
	return f
}
