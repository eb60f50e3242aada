package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/document"
	"quorate.dev/quorate/internal/core/forecast"
	"quorate.dev/quorate/internal/hosts/hostdir"
)

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "plan -f FILE [CLUSTER]", Short: "Show what applying a file would do, and change nothing", Args: cobra.MaximumNArgs(1)}
	path := addFileFlag(cmd, true)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		proposed, err := document.ReadFile(*path, cmd.InOrStdin())
		if err != nil {
			return err
		}
		preview, err := hostdir.PreviewNew(proposed)
		if err != nil {
			return err
		}
		err = a.run(cmd, optional(args), proposed, func(ctx context.Context, handle cluster.Handle, _ *display.Screen) (err error) {
			preview, err = handle.Preview(ctx, proposed)
			return err
		})
		if errors.Is(err, hostdir.ErrNoCluster) {
			err = hostdir.PreviewAdoption(cmd.Context(), &preview)
		}
		if err != nil {
			return err
		}
		old, err := display.OldSettings(preview)
		display.NewScreen(cmd.OutOrStdout()).Print(display.Plan(preview, forecast.Forecast(preview.Spec, preview.Observation)) +
			display.Warnings(proposed) + display.Consequences(preview.Current, proposed) + old)
		return err
	}
	return cmd
}

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "apply -f FILE [CLUSTER]", Short: "Store a new spec, which is then rolled out in the safe order", Args: cobra.MaximumNArgs(1)}
	path, waiting := addFileFlag(cmd, true), addWaitFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		proposed, err := document.ReadFile(*path, cmd.InOrStdin())
		if err != nil {
			return err
		}
		return a.run(cmd, optional(args), proposed, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
			before, _ := handle.Get(ctx) // There may be none yet.
			change, err := handle.Apply(ctx, proposed)
			if err != nil {
				return err
			}
			if change.Changed {
				screen.Printf("%s: stored as generation %d", proposed.Name, change.Generation)
				showChanges(ctx, handle, screen, before)
			} else {
				screen.Printf("%s: unchanged", proposed.Name)
			}
			screen.Print(display.Warnings(proposed) + display.Consequences(before, proposed))
			return waiting.followFile(ctx, handle, screen, change.Generation, proposed)
		})
	}
	return cmd
}

// showChanges tells a user whose file left something out, since a file replaces the whole spec.
func showChanges(ctx context.Context, handle cluster.Handle, screen *display.Screen, before *v1alpha1.EtcdCluster) {
	if before == nil {
		return
	}
	if after, err := handle.Get(ctx); err == nil {
		for _, change := range display.Changes(before, after.Spec) {
			screen.Print("  " + change + "\n")
		}
	}
}
