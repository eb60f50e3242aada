//go:build linux

package main

import (
	"context"
	"fmt"
	"syscall"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/test/lab"
)

func accessCommands() []*cobra.Command {
	execute := onLab("exec client|control|NODE COMMAND...", "Run a command inside the lab", cobra.MinimumNArgs(2),
		func(ctx context.Context, l *lab.Lab, args []string) error { return become(ctx, l, args[0], args[1:]) })
	execute.Flags().SetInterspersed(false)

	kubectl := onLab("kubectl ARGS...", "Run kubectl on the client", cobra.ArbitraryArgs,
		func(ctx context.Context, l *lab.Lab, args []string) error {
			return become(ctx, l, lab.Client, append([]string{"kubectl"}, args...))
		})
	kubectl.DisableFlagParsing = true

	return []*cobra.Command{
		execute,
		kubectl,
		onLab("import IMAGE.tar", "Load an image into every node", cobra.ExactArgs(1),
			func(ctx context.Context, l *lab.Lab, args []string) error { return l.ImportImage(ctx, args[0]) }),
		onLab("import-etcd VERSION", "Build an etcd release and load it into every node", cobra.ExactArgs(1),
			func(ctx context.Context, l *lab.Lab, args []string) error { return l.ImportEtcd(ctx, args[0]) }),
		onLab("logs DIR", "Copy the logs of components and pods into a directory", cobra.ExactArgs(1),
			func(ctx context.Context, l *lab.Lab, args []string) error { return l.DumpLogs(ctx, args[0]) }),
	}
}

// become replaces this process, so the command's signals and exit status are the caller's.
func become(ctx context.Context, l *lab.Lab, where string, argv []string) error {
	cmd, err := l.Command(ctx, where, argv...)
	if err != nil {
		return err
	}
	return fmt.Errorf("run %s: %w", cmd.Path, syscall.Exec(cmd.Path, cmd.Args, cmd.Env))
}
