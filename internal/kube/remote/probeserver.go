package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/pki"
)

// A probe pod serves one connection, on loopback, which only a port-forward reaches. It sends a
// probeMessage when its traffic flows. On any byte, or when its caller goes, it stops the traffic,
// removes its keys, and sends another with the result.
const (
	probeVerb = "probe-traffic"
	probePort = 2390
	// probeStartLimit allows for pulling the image.
	probeStartLimit = 2 * time.Minute
)

type probeMessage struct {
	Error  string      `json:"error,omitempty"`
	Result load.Result `json:"result,omitzero"`
}

func messageOf(result load.Result, err error) probeMessage {
	message := probeMessage{Result: result}
	if err != nil {
		message.Error = err.Error()
	}
	return message
}

// ProbeCommand is what the pod of a drill runs.
func ProbeCommand() *cobra.Command {
	var options load.Options
	command := &cobra.Command{
		Use:    probeVerb + " CONNECTION_DIR",
		Short:  "Send a drill's probe traffic from inside a Kubernetes cluster",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(probePort)))
			if err != nil {
				return fmt.Errorf("wait for the drill: %w", err)
			}
			waiting, cancel := context.WithTimeout(ctx, probeStartLimit)
			defer cancel()
			context.AfterFunc(waiting, func() { _ = listener.Close() })
			caller, err := listener.Accept()
			if err != nil {
				return fmt.Errorf("no drill connected: %w", err)
			}
			return errors.Join(serveProbe(ctx, caller, pki.Dir(args[0]), options), caller.Close())
		},
	}
	command.Flags().IntVar(&options.Writers, "writers", 1, "concurrent writers")
	command.Flags().IntVar(&options.ValueSize, "value-size", 0, "the size of a large value")
	command.Flags().IntVar(&options.LargeWrites, "large-writes", 0, "how many values are large")
	command.Flags().DurationVar(&options.Pause, "pause", 0, "each writer's rest between two requests")
	return command
}

func serveProbe(ctx context.Context, caller net.Conn, connection pki.Source, options load.Options) error {
	answers := json.NewEncoder(caller)
	refuse := func(err error) error { return errors.Join(err, answers.Encode(messageOf(load.Result{}, err))) }
	endpoint, err := connection.Read(manifest.EndpointsKey)
	if err != nil {
		return refuse(err)
	}
	client, err := load.DialWith([]string{string(endpoint)}, connection)
	if err != nil {
		return refuse(err)
	}
	defer client.Close()
	run, err := load.Start(ctx, client, options)
	if err != nil {
		return refuse(err)
	}
	defer context.AfterFunc(ctx, func() { _ = caller.SetReadDeadline(time.Now()) })()
	if err := answers.Encode(probeMessage{}); err == nil {
		_, _ = caller.Read(make([]byte, 1))
	}
	result, err := run.Finish(context.WithoutCancel(ctx))
	if ctx.Err() != nil {
		err = errors.Join(err, errors.New("the probe pod was stopped before the drill ended"))
	}
	if err := answers.Encode(messageOf(result, err)); err != nil {
		return fmt.Errorf("report to the drill: %w", err)
	}
	// The end of the pod would cut the port-forward with the result still in it.
	_ = caller.SetReadDeadline(time.Now().Add(time.Minute))
	_, _ = caller.Read(make([]byte, 1))
	return nil
}
