package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/core/plan"
)

const topRefresh = 2 * time.Second

func (a *app) topCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "top", Short: "Show each member's CPU, memory, database size, load and latency", Long: `Show each member's CPU, memory, database size, load and latency.

The values are those that each agent last measured, so asking costs etcd nothing. AGE says how old they are.

` + exitCodes}
	output := addOutputFlag(cmd)
	watch := cmd.Flags().BoolP("watch", "w", false, "keep showing new values")
	run := a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		for {
			survey, err := handle.Survey(ctx)
			if err != nil {
				return err
			}
			switch usage := display.UsageOf(survey.Observation, time.Now()); {
			case *output == formatJSON:
				err = printJSON(screen, struct {
					Members []display.Usage `json:"members"`
				}{usage})
			case *watch && screen.IsTerminal():
				screen.Live(display.Top(usage))
			default:
				screen.Print(display.Top(usage))
			}
			if err != nil {
				return err
			}
			if !*watch {
				outcome := coordinate.Outcome{Survey: survey, Decision: plan.Next(survey.Spec, survey.Observation)}
				return exitFor(summary.HealthOf(summary.Status(outcome, nil, time.Now())), nil)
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
