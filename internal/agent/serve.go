package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/health"
)

// loopLimit is how long the agent's loop may take. It allows for an fsync on a disk in trouble.
const loopLimit = 2 * time.Minute

// serve binds the probe port and the agent's API, and serves them until ctx ends.
func (a *Agent) serve(ctx context.Context, group *errgroup.Group) error {
	probes := http.NewServeMux()
	health.Handle(probes, "/livez", health.Check{Name: "loop", Run: a.checkLoop})
	health.Handle(probes, "/readyz", health.Check{Name: "serving", Run: a.checkServing})
	probes.Handle("GET /metrics", a.metrics)
	servers := []*http.Server{
		{Addr: a.listenAddress().Probe(), Handler: probes, WriteTimeout: 30 * time.Second},
		{Addr: a.listenAddress().Agent(), Handler: a.api, TLSConfig: a.tls.Clone()},
	}
	for _, server := range servers {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", server.Addr)
		if err != nil {
			return fmt.Errorf("%w; stop the program that has the port", err)
		}
		server.ReadHeaderTimeout, server.IdleTimeout = 10*time.Second, 5*time.Minute
		server.ErrorLog = slog.NewLogLogger(a.log.Handler(), slog.LevelDebug)
		context.AfterFunc(ctx, func() { _ = server.Close() })
		group.Go(func() error {
			var err error
			if server.TLSConfig != nil {
				err = server.ServeTLS(listener, "", "")
			} else {
				err = server.Serve(listener)
			}
			if errors.Is(err, http.ErrServerClosed) {
				return nil
			}
			return err
		})
	}
	return nil
}

// Alive reports whether the agent's own loop runs. It depends on nothing outside the process.
func (a *Agent) Alive() bool { return a.checkLoop() == nil }

func (a *Agent) checkLoop() error {
	if idle := time.Since(a.known().lastLoop); idle > loopLimit {
		return fmt.Errorf("the agent's loop last ran %s ago", idle.Round(time.Second))
	}
	return nil
}

// The kubelet asks once a second, and a new pod's member usually serves a moment after it has asked. So in a pod's
// first seconds a "no" is held back for most of that second, in case it turns into a "yes".
const (
	youngPod  = 10 * time.Second
	readyHold = 900 * time.Millisecond
)

func (a *Agent) checkServing() error {
	a.mu.Lock()
	report := new(a.published)
	a.mu.Unlock()
	if a.config.Template != nil && time.Since(a.began) < youngPod {
		ctx, cancel := context.WithTimeout(context.Background(), readyHold)
		defer cancel()
		for ctx.Err() == nil && slices.Contains([]member.State{member.Waiting, member.Starting, member.Bootstrapping}, report.State) {
			report = a.NextReport(ctx, report.Sequence)
		}
	}
	state, detail := report.State, report.Detail
	switch {
	case state == member.Serving:
		return nil
	case state == "":
		return fmt.Errorf("the member is %s", member.Starting)
	case detail == "":
		return fmt.Errorf("the member is %s", state)
	}
	return fmt.Errorf("the member is %s: %s", state, detail)
}
