package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
)

func (a *app) releaseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "release HISTORY [CLUSTER]", Short: "Give up a history that competes with the cluster's", Args: cobra.RangeArgs(1, 2),
		Long: `Give up a history that competes with the cluster's, as "backup list" names it.

That ends the condition Forked. The history can still be restored by its name until nothing has been
written to it for retention.age, and is then deleted.`}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.run(cmd, optional(args[1:]), nil, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
			survey, err := handle.Survey(ctx)
			if err != nil {
				return err
			} else if survey.Template.Backup == nil {
				return errors.New("backups are off, so the cluster has no store to release a history in")
			}
			place := survey.Template.Backup.Place
			if place.URL, err = url.JoinPath(place.URL, args[0]); err != nil {
				return err
			}
			if _, err := onWriter(ctx, handle, member.Task{Kind: member.TaskRelease, Restore: member.Restore{From: place}}); err != nil {
				return err
			}
			screen.Printf("%s is released. It is deleted once nothing has been written to it for %s.", args[0], survey.Template.Backup.KeepFor)
			return nil
		})
	}
	return cmd
}

func (a *app) unfenceCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "unfence", Short: "Serve the data again that a successor has ended", Long: `Serve the data again that a successor has ended.

This is for a cluster that is Fenced, and whose successor is gone. Nothing that the successor took is
here. If it still runs, there are then two clusters.`}
	confirm := cmd.Flags().String("confirm", "", "the cluster's name, to show that you mean it")
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		c, err := handle.Get(ctx)
		if err != nil {
			return err
		}
		survey, err := handle.Survey(ctx)
		if err != nil {
			return err
		}
		fenced := plan.NewView(survey.Observation).Fenced()
		switch {
		case len(fenced) == 0:
			return errors.New("no member of the cluster's present epoch is fenced; to go back to an earlier one, use `quorate restore` or `quorate recover --from-disk`")
		case *confirm != c.Name:
			return fmt.Errorf("stop the successor first, or there will be two clusters; then do this with --confirm %s", c.Name)
		}
		// The store goes first, or its record would fence the members again as they start.
		if backup := survey.Template.Backup; backup != nil {
			if _, err := runTask(ctx, survey, fenced[0], member.Task{Kind: member.TaskLift, Restore: member.Restore{From: backup.Place}}); err != nil {
				return fmt.Errorf("nothing was changed: %w", err)
			}
		}
		if err := coordinate.Post(ctx, survey, coordinate.ToAll(fenced, agentapi.Lift, member.LiftOrder{Token: survey.Observation.Founding.Token})...); err != nil {
			return err
		}
		screen.Printf("The fence is lifted, and %s start again.", display.Count(len(fenced), "member"))
		return nil
	})
}

func (a *app) setAsideCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "set-aside", Short: "List the old data that members keep, or delete some of it"}
	doomed := cmd.Flags().StringSlice("delete", nil, "delete this for good, as MEMBER/NAME; the member must be healthy")
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		survey, err := handle.Survey(ctx)
		if err != nil {
			return err
		}
		kept := plan.NewView(survey.Observation).SetAsides()
		if len(*doomed) == 0 {
			screen.Print(display.SetAsides(kept))
		}
		for _, name := range *doomed {
			i := slices.IndexFunc(kept, func(source plan.Source) bool { return source.String() == name })
			if i < 0 {
				return fmt.Errorf("nothing named %q is set aside; `quorate member set-aside` lists what is", name)
			}
			if err := coordinate.Post(ctx, survey, coordinate.To(kept[i].Member, agentapi.DeleteSetAside, member.DeleteSetAsideOrder{Name: kept[i].Name})); err != nil {
				return err
			}
			screen.Printf("Deleted %s, which frees %s.", name, display.Bytes(kept[i].Bytes))
		}
		return nil
	})
}
