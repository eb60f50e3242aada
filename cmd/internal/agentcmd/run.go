package agentcmd

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"quorate.dev/quorate/internal/agent"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/node"
	"quorate.dev/quorate/internal/sys/child"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// The gate needs about a tenth of etcd's CPU. A spare thread is woken for each message only to find no
// work, so an agent takes one for every coresPerThread, up to maxThreads.
const coresPerThread, maxThreads = 4, 4

// gcPercent also halves the least heap that Go keeps. Passing bytes on makes no garbage, so it costs little.
const gcPercent = 50

func run(config member.Config) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	terminate := make(chan os.Signal, 1)
	signal.Notify(terminate, syscall.SIGTERM)
	// With a handler, a log that nobody reads any more gives an error instead of ending the agent.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min(max(runtime.GOMAXPROCS(0)/coresPerThread, 1), maxThreads))
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	// On a busy machine the gate then passes on several messages at each turn, instead of interrupting etcd for each.
	child.Yield()

	output := &recentLog{}
	log := slog.New(slog.NewJSONHandler(output, nil)).With("logger", "quorate-agent", "member", config.Name)
	if config.Template == nil {
		// Certificates that cannot be renewed, as on a full disk, may well be good enough.
		if err := node.ProvisionAtStart(config); err != nil {
			log.Error("the certificates are not up to date", "error", err)
		}
	}
	a, err := agent.New(config, log, output)
	if err != nil {
		return err
	}
	if config.Template == nil {
		host, err := node.New(a, config, log)
		if err != nil {
			return err
		}
		agentapi.Log.Handle(a.API(), output.serve)
		go host.Run(ctx)
		go notifySystemd(ctx, a, log)
	}
	go func() {
		<-terminate
		log.Info("got SIGTERM; leaving at the next turn")
		a.Leave()
		extendStop(a.GracePeriod(), log)
	}()
	return a.Run(ctx)
}
