package observe

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"quorate.dev/quorate/internal/agentapi"
	"quorate.dev/quorate/internal/member"
)

// fakeAgent answers with the reports that a test sends it.
type fakeAgent struct {
	*httptest.Server
	news  chan member.Report
	asked atomic.Int64
}

func newFakeAgent(t *testing.T, name member.Name) *fakeAgent {
	a := &fakeAgent{news: make(chan member.Report)}
	mux := http.NewServeMux()
	agentapi.Report.Handle(mux, func(context.Context, agentapi.ReportQuery) (member.Report, error) {
		a.asked.Add(1)
		return member.Report{Name: name, Sequence: 1, State: member.Serving}, nil
	})
	agentapi.NextReport.Handle(mux, func(ctx context.Context, _ agentapi.ReportQuery) (member.Report, error) {
		select {
		case report := <-a.news:
			return report, nil
		case <-ctx.Done():
			return member.Report{}, ctx.Err()
		}
	})
	a.Server = httptest.NewUnstartedServer(mux)
	a.EnableHTTP2 = true
	a.StartTLS()
	t.Cleanup(a.stop)
	return a
}

func (a *fakeAgent) stop() {
	_ = a.Listener.Close()
	a.CloseClientConnections()
}

func (a *fakeAgent) trust() *tls.Config {
	return a.Client().Transport.(*http.Transport).TLSClientConfig
}

func (a *fakeAgent) handle() agentapi.Agent {
	return agentapi.NewPool(a.trust()).At(a.Listener.Addr().String())
}

type watched struct {
	*Observer[string]
	t    *testing.T
	woke chan struct{}
}

func watch(t *testing.T) watched {
	w := watched{t: t, woke: make(chan struct{}, 1)}
	w.Observer = NewObserver(time.Hour, func(string) {
		select {
		case w.woke <- struct{}{}:
		default:
		}
	})
	go w.Run(t.Context())
	return w
}

func (w watched) state(name member.Name) member.State {
	if sightings, _ := w.Sightings("main"); sightings[name].Report != nil {
		return sightings[name].Report.State
	}
	return member.Unreachable
}

// await looks again only when it is woken, as a coordinator does.
func (w watched) await(name member.Name, state member.State) {
	w.t.Helper()
	for w.state(name) != state {
		select {
		case <-w.woke:
		case <-time.After(30 * time.Second):
			w.t.Fatalf("%s is %s, want %s", name, w.state(name), state)
		}
	}
}

func TestAMemberThatHangsDelaysNoOtherAndReadersCostNothing(t *testing.T) {
	w, a := watch(t), newFakeAgent(t, "a")
	hung := agentapi.NewPoolVia(a.trust(), func(context.Context, string, string) (net.Conn, error) {
		<-t.Context().Done()
		return nil, context.Canceled
	}).At("hung:1")
	w.Track("main", map[member.Name]agentapi.Agent{"a": a.handle(), "b": hung})
	w.await("a", member.Serving)
	a.news <- member.Report{Name: "a", Sequence: 2, State: member.Isolated}
	w.await("a", member.Isolated)

	before := a.asked.Load()
	var readers sync.WaitGroup
	for range 1000 {
		readers.Go(func() { w.state("a") })
	}
	readers.Wait()
	if tracked, reached := w.Coverage(); a.asked.Load() != before || tracked != 2 || reached != 1 {
		t.Errorf("readers caused %d requests, and %d of %d members are reached", a.asked.Load()-before, reached, tracked)
	}
	a.stop()
	w.await("a", member.Unreachable)
}

func TestAReportOutlivesNewCredentialsAndNotANewAddress(t *testing.T) {
	w, a, stranger := watch(t), newFakeAgent(t, "a"), newFakeAgent(t, "stranger")
	w.Track("main", map[member.Name]agentapi.Agent{"a": a.handle()})
	w.await("a", member.Serving)
	if w.Track("main", map[member.Name]agentapi.Agent{"a": a.handle()}); w.state("a") != member.Serving {
		t.Error("new credentials made the member unreachable")
	}
	w.Track("main", map[member.Name]agentapi.Agent{"a": stranger.handle()})
	for _, tried := w.Sightings("main"); !tried; _, tried = w.Sightings("main") {
		<-w.woke
	}
	if w.state("a") != member.Unreachable {
		t.Error("another member's report was taken for its own")
	}
}
