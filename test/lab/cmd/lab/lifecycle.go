//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/test/lab"
	"quorate.dev/quorate/test/lab/internal/machine"
)

func setupCommand() *cobra.Command {
	var olderEtcd []string
	cmd := &cobra.Command{
		Use: "setup", Short: "Install what is missing and build the images", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return lab.Setup(cmd.Context(), cmd.ErrOrStderr(), olderEtcd...)
		},
	}
	cmd.Flags().StringSliceVar(&olderEtcd, "etcd", nil, "older etcd releases to build as well")
	return cmd
}

func upCommand() *cobra.Command {
	options := lab.DefaultOptions()
	cmd := &cobra.Command{
		Use: "up", Short: "Start the lab and leave it running", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			began := time.Now()
			l, err := lab.Up(cmd.Context(), options)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "lab is up after %.1f s (nodes: %d, dual-stack: %t)\n",
				time.Since(began).Seconds(), len(l.Nodes()), l.DualStack())
			return err
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&options.Nodes, "nodes", options.Nodes, "number of nodes; 0 for an API server with nothing else")
	flags.StringVar(&options.Domain, "domain", options.Domain, "the cluster's DNS domain")
	flags.IntVar(&options.DNSCache, "dns-cache", options.DNSCache, "seconds that CoreDNS caches for; 0 for no cache")
	flags.BoolVar(&options.IPv4Only, "ipv4-only", false, "give pods and Services no IPv6 addresses")
	flags.BoolVar(&options.IPv6First, "ipv6-first", false, "make IPv6 the primary family")
	flags.StringSliceVar(&options.OlderEtcd, "etcd", nil, "older etcd releases to preload as well")
	return cmd
}

func downCommand() *cobra.Command {
	return &cobra.Command{
		Use: "down", Short: "Stop the lab and delete its data", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return lab.Down(cmd.Context()) },
	}
}

// hiddenCommands are the lab's own long-running processes.
func hiddenCommands() []*cobra.Command {
	provision := onLab(lab.ProvisionCommand, "", cobra.NoArgs, func(ctx context.Context, l *lab.Lab, _ []string) error {
		return l.RunProvisioner(ctx)
	})
	provision.Hidden = true
	return []*cobra.Command{provision, {
		Use: lab.BootCommand, Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return machine.Boot(args[0]) },
	}}
}

// onLab makes a command that needs a running lab.
func onLab(use, short string, args cobra.PositionalArgs, run func(context.Context, *lab.Lab, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		l, err := lab.Open()
		if err != nil {
			return err
		}
		return run(cmd.Context(), l, args)
	}}
}
