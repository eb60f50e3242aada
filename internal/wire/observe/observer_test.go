package observe

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// fakeAgent answers with the reports that a test sends it.
type fakeAgent struct {
	*httptest.Server
	news  chan member.Report
	asked atomic.Int64
	// hangs makes it answer nothing, and punctual makes it end a poll when it is asked to.
	hangs, punctual atomic.Bool
}

func newFakeAgent(t *testing.T, name member.Name) *fakeAgent {
	a := &fakeAgent{news: make(chan member.Report)}
	mux := http.NewServeMux()
	agentapi.Report.Handle(mux, func(ctx context.Context, _ agentapi.ReportQuery) (member.Report, error) {
		if a.asked.Add(1); a.hangs.Load() {
			<-ctx.Done()
			return member.Report{}, ctx.Err()
		}
		return member.Report{Name: name, Sequence: 1, State: member.Serving}, nil
	})
	agentapi.NextReport.Handle(mux, func(ctx context.Context, query agentapi.ReportQuery) (member.Report, error) {
		var due <-chan time.Time
		if a.punctual.Load() && !a.hangs.Load() {
			due = time.After(query.Hold())
		}
		select {
		case <-due:
			return member.Report{Name: name, Sequence: query.After, State: member.Serving}, nil
		case report := <-a.news:
			return report, nil
		case <-ctx.Done():
			return member.Report{}, ctx.Err()
		}
	})
	a.Server = httptest.NewUnstartedServer(mux)
	a.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	a.StartTLS()
	t.Cleanup(a.stop)
	return a
}

func (a *fakeAgent) stop() {
	_ = a.Listener.Close()
	a.CloseClientConnections()
}

func (a *fakeAgent) trust() *tls.Config {
	return &tls.Config{RootCAs: a.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs, ServerName: "127.0.0.1"}
}

func (a *fakeAgent) handle() agentapi.Agent {
	return agentapi.NewPool(a.trust()).At(a.Listener.Addr().String())
}

type watched struct {
	*Observer[string]
	t    *testing.T
	woke chan struct{}
}

func watch(t *testing.T, period time.Duration) watched {
	w := watched{t: t, woke: make(chan struct{}, 1)}
	w.Observer = NewObserver(period, func(string) {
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
	w, a := watch(t, time.Hour), newFakeAgent(t, "a")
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
	w, a, stranger := watch(t, time.Hour), newFakeAgent(t, "a"), newFakeAgent(t, "stranger")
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

func TestEveryAgentIsHeardEachPeriodAndOneThatHangsIsFound(t *testing.T) {
	for name, punctual := range map[string]bool{"an agent of this release": true, "one that takes no notice of the period": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, a := watch(t, 50*time.Millisecond), newFakeAgent(t, "a")
			a.punctual.Store(punctual)
			w.Track("main", map[member.Name]agentapi.Agent{"a": a.handle()})
			w.await("a", member.Serving)
			heard := func() time.Time {
				sightings, _ := w.Sightings("main")
				return sightings["a"].At
			}
			for first, deadline := heard(), time.Now().Add(agentapi.LongPoll/2); !heard().After(first); time.Sleep(5 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal("it was not heard again")
				}
			}
			a.hangs.Store(true)
			w.await("a", member.Unreachable)
			a.hangs.Store(false)
			w.await("a", member.Serving)
		})
	}
}

// follow has many clusters follow one agent, and returns once each has heard it.
func (w watched) follow(a *fakeAgent, clusters int) {
	for cluster := range clusters {
		w.Track(strconv.Itoa(cluster), map[member.Name]agentapi.Agent{"a": a.handle()})
	}
	w.until(func() bool { _, reached := w.Coverage(); return reached == clusters })
}

func (w watched) until(met func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !met(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatal("it did not come about in a minute")
		}
	}
}

func TestConnectionsThatAreLostTogetherAreMadeAgainInTurn(t *testing.T) {
	const clusters = 8
	w, a := watch(t, time.Hour), newFakeAgent(t, "a")
	w.follow(a, clusters)
	// One turn is left for now, and the others come a second apart.
	began, before := time.Now(), a.asked.Load()
	w.limits.handshakes.SetBurst(1)
	w.limits.handshakes.SetLimit(1)
	a.CloseClientConnections()
	w.until(func() bool { return a.asked.Load() >= before+3 })
	if asked, turns := a.asked.Load()-before, 1+time.Since(began).Seconds(); float64(asked) > turns {
		t.Errorf("%d handshakes in %.1f turns", asked, turns)
	}
}

func TestLostMachinesTakeNoTurns(t *testing.T) {
	w, a := watch(t, time.Hour), newFakeAgent(t, "a")
	w.follow(a, 8)
	w.limits.handshakes.SetLimit(0)
	w.limits.handshakes.SetBurst(1)
	a.stop()
	w.until(func() bool { _, reached := w.Coverage(); return reached == 0 })
	if !w.limits.handshakes.Allow() {
		t.Error("the one turn is taken")
	}
}

func TestAnAgentThatAnswersLateIsNotAskedAgain(t *testing.T) {
	w, a := watch(t, 50*time.Millisecond), newFakeAgent(t, "a")
	if !w.limits.refreshes.TryAcquire(refreshesAtOnce) {
		t.Fatal("places are taken at the start")
	}
	w.follow(a, 1)
	f := w.followers()[0]
	asked, updates, refreshed := a.asked.Load(), f.count(), make(chan struct{})
	go func() { f.refresh(t.Context(), updates); close(refreshed) }()
	a.punctual.Store(true)
	a.news <- member.Report{Name: "a", Sequence: 2}
	w.until(func() bool { return f.count() > updates })
	w.limits.refreshes.Release(1)
	if <-refreshed; a.asked.Load() != asked {
		t.Error("it was asked though its answer had come")
	}
}
