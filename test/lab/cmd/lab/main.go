//go:build linux

// Command lab runs the Kubernetes test lab. docs/lab.md is its manual.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{
		Use:               "lab",
		Short:             "Run a Kubernetes cluster of several nodes on this machine, and break it",
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(setupCommand(), upCommand(), downCommand())
	root.AddCommand(accessCommands()...)
	root.AddCommand(faultCommands()...)
	root.AddCommand(hiddenCommands()...)

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}
