package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/summary"
)

const (
	topRefresh = 2 * time.Second
	topClients = 3
)

func (a *app) topCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "top", Short: "Show each member's CPU, memory, database size, load and latency", Long: `Show each member's CPU, memory, database size, load and latency.

The values are those that each agent last measured, so asking costs etcd nothing. AGE says how old they are.
Below them are the busiest clients, and ` + "`quorate clients`" + ` shows the others.

` + exitCodes}
	output := addOutputFlag(cmd)
	watch := cmd.Flags().BoolP("watch", "w", false, "keep showing new values")
	run := a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		for {
			survey, err := handle.Survey(ctx)
			if err != nil {
				return err
			}
			clients, _ := busiestClients(ctx, handle, survey, topClients) // The table shows which members do not answer.
			switch usage := display.UsageOf(survey.Observation, time.Now()); {
			case *output == formatJSON:
				err = printJSON(screen, struct {
					Members []display.Usage  `json:"members"`
					Clients []display.Client `json:"clients"`
				}{usage, clients})
			case *watch && screen.IsTerminal():
				screen.Live(display.Top(usage) + display.Busiest(clients))
			default:
				screen.Print(display.Top(usage) + display.Busiest(clients))
			}
			if err != nil {
				return err
			}
			if !*watch {
				c, err := handle.Get(ctx)
				if err != nil {
					return err
				}
				return exitFor(summary.HealthOf(c.Status), nil)
			}
			select {
			case <-time.After(topRefresh):
			case <-ctx.Done():
				return nil
			}
		}
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return unreachable(run(cmd, args)) }
	return cmd
}
