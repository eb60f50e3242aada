//go:build linux

package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/test/lab"
)

func faultCommands() []*cobra.Command {
	return []*cobra.Command{
		onNode("cut", "Drop etcd peer traffic of a node's pods", (*lab.Lab).CutPeers),
		onNode("partition", "Drop all traffic between a node's pods and other nodes' pods", (*lab.Lab).Partition),
		onNode("heal", "Undo cut and partition", (*lab.Lab).Heal),
		onNode("power-off", "End everything on a node at once", (*lab.Lab).PowerOff),
		onNode("remove", "Power a node off and delete its Node; power-on brings it in late", (*lab.Lab).Remove),
		onNode("power-on", "Boot a node from the same disks", (*lab.Lab).PowerOn),
		onLab("kill NODE NAME", "Send SIGKILL to a node's processes of that name", cobra.ExactArgs(2), kill),
		onLab("stop-api", "Kill the API server", cobra.NoArgs,
			func(ctx context.Context, l *lab.Lab, _ []string) error { return l.StopAPIServer(ctx) }),
		onLab("start-api", "Start the API server again", cobra.NoArgs,
			func(ctx context.Context, l *lab.Lab, _ []string) error { return l.StartAPIServer(ctx) }),
		onLab("dns-cache SECONDS", "Set how long CoreDNS caches for; 0 for no cache", cobra.ExactArgs(1), setDNSCache),
	}
}

func onNode(verb, short string, act func(*lab.Lab, context.Context, string) error) *cobra.Command {
	return onLab(verb+" NODE", short, cobra.ExactArgs(1), func(ctx context.Context, l *lab.Lab, args []string) error {
		return act(l, ctx, args[0])
	})
}

func kill(_ context.Context, l *lab.Lab, args []string) error {
	killed, err := l.KillProcesses(args[0], args[1])
	if err == nil && killed == 0 {
		return fmt.Errorf("no process on %s is named %q", args[0], args[1])
	}
	return err
}

func setDNSCache(ctx context.Context, l *lab.Lab, args []string) error {
	seconds, err := strconv.Atoi(args[0])
	if err != nil {
		return fmt.Errorf("give a whole number of seconds: %w", err)
	}
	return l.SetDNSCache(ctx, seconds)
}
