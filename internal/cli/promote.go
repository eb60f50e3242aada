package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/observe"
)

func (a *app) promoteCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "promote", Short: "Have a standby serve: with a token and no loss, or as a failover", Long: `Have a standby serve: with a token and no loss, or as a failover.

With the token that "quorate demote" printed, it waits until it has exactly that point, and nothing is
lost. With none it is a failover, for a primary that is gone: writes that no store has are lost, and the
old primary is fenced. That needs --confirm, and --dry-run says what may be lost.`}
	s := addSwitchFlags(cmd, "say what a failover may lose, and change nothing", "take back a promotion that is pending")
	cmd.Flags().StringVar(&s.request.Token, "token", "", "the token of the other site's demotion")
	point := addPointFlags(cmd)
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) (err error) {
		if s.request.RestorePoint, err = point.point(); err != nil {
			return err
		}
		// An empty shell variable must not make a failover of it.
		if _, whole := member.DemotionToken(s.request.Token).Handover(); cmd.Flags().Changed("token") && !whole {
			return fmt.Errorf("--token %q is not what `quorate demote` printed; the demoted cluster's status has it too", s.request.Token)
		} else if whole && (s.dryRun || s.request.RestorePoint != v1alpha1.RestorePoint{}) {
			return errors.New("a token names its own point, and loses nothing, so it takes no --dry-run, --revision or --time")
		}
		return s.promote(ctx, handle, screen)
	})
}

func (s *switching) promote(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
	c, err := handle.Get(ctx)
	switch {
	case err != nil:
		return err
	case s.cancel:
		return s.callOffPromotion(ctx, handle, c, screen)
	case c.Status.Standby == nil && s.request.Token != "" && c.Spec.Switchover != nil && c.Spec.Switchover.Token == s.request.Token &&
		c.Status.Switchover != nil && !c.Status.Switchover.Refused: // The command was run before.
		return s.awaitServing(ctx, handle, screen)
	case c.Status.Standby == nil:
		return fmt.Errorf("%s is no standby, so there is nothing to promote; see `quorate status`", c.Name)
	case s.request.Token != "":
		s.request.Action = v1alpha1.ActionPromote
		return s.finishPromotion(ctx, handle, c, screen)
	case !s.dryRun && s.confirm == "":
		return fmt.Errorf("with no --token this is a failover, which can lose writes; see what it would do with --dry-run, and then do it with --confirm %s", c.Name)
	case !s.dryRun && s.confirm != c.Name:
		return unconfirmed(s.confirm, c.Name)
	}
	return s.failOver(ctx, handle, c, screen)
}

func (s *switching) failOver(ctx context.Context, handle cluster.Handle, c *v1alpha1.EtcdCluster, screen *display.Screen) error {
	survey, err := handle.Survey(ctx)
	if err != nil {
		return err
	}
	survey.Collect(ctx, observe.Fresh)
	view := plan.NewView(survey.Observation)
	foremost, found := view.Foremost()
	if !found || foremost.Report.Standby.Latest.Revision == 0 {
		return errors.New("no member that answers has a copy, or can read the primary's backups; see `quorate status`")
	}
	r := foremost.Report.Standby
	if !r.HasCopy && r.Problem.Reason != "" {
		return fmt.Errorf("the standby has no copy, and cannot make one: %s", r.Problem.Message)
	}
	if s.dryRun && *s.output == formatJSON {
		return printJSON(screen, member.TaskResult{Point: cmp.Or(resolve.Point(s.request.RestorePoint), r.Latest), Epoch: member.Epoch{Number: r.Epoch + 1}})
	} else if s.dryRun {
		screen.Print(display.Failover(c.Name, view, r, resolve.Point(s.request.RestorePoint), time.Now()))
		return nil
	}
	s.request.Action, s.request.Epoch = v1alpha1.ActionFailover, &r.Epoch
	return s.finishPromotion(ctx, handle, c, screen)
}

func (s *switching) callOffPromotion(ctx context.Context, handle cluster.Handle, c *v1alpha1.EtcdCluster, screen *display.Screen) (err error) {
	if pendingSwitchover(c) == nil || c.Status.Standby == nil {
		return s.show(screen, c, "No promotion is pending.\n")
	}
	if c, err = withdraw(ctx, handle); err != nil {
		return err
	} else if c.Status.Standby == nil {
		return errors.New("it is too late: the cluster has been promoted. `quorate demote` leads back")
	}
	return s.show(screen, c, "The promotion is taken back. If it had made its claim by then, the primary may be fenced, and only this site can use its token.\n")
}

func (s *switching) finishPromotion(ctx context.Context, handle cluster.Handle, c *v1alpha1.EtcdCluster, screen *display.Screen) error {
	if _, err := s.run(ctx, handle, c, screen); err != nil {
		return err
	}
	return s.awaitServing(ctx, handle, screen)
}

func (s *switching) awaitServing(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
	watch := stallWatch{movedAt: time.Now()}
	c, err := s.await(ctx, handle, screen, func(c *v1alpha1.EtcdCluster) (bool, error) {
		if regrown(c.Status) {
			return true, nil
		}
		return false, watch.check(c)
	})
	if err != nil {
		return fmt.Errorf("the cluster has been promoted, and does not serve in full yet: %w", err)
	}
	return s.show(screen, c, "\n"+display.Status(c, time.Now()))
}
