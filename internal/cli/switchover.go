package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/observe"
)

// switching is a command that changes which site serves. It only stores a request, and so may be cut short at any time.
type switching struct {
	request        v1alpha1.Switchover
	dryRun, cancel bool
	confirm        string
	timeout        time.Duration
	output         *format
}

func addSwitchFlags(cmd *cobra.Command, dryRun, cancel string) *switching {
	s := &switching{output: addOutputFlag(cmd)}
	cmd.Flags().BoolVar(&s.dryRun, "dry-run", false, dryRun)
	cmd.Flags().BoolVar(&s.cancel, "cancel", false, cancel)
	cmd.Flags().StringVar(&s.confirm, "confirm", "", "the cluster's name, to show that you mean it")
	cmd.Flags().DurationVar(&s.timeout, "timeout", defaultTimeout, "how long to wait; the work goes on regardless")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "cancel")
	return s
}

func (a *app) demoteCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "demote", Short: "Stop serving, hand everything over, and become a standby", Long: `Stop serving, hand everything over, and become a standby.

Every member stops, and the last changes, leases and users go into the store. The token that is printed
lets a standby go on from exactly there. No site serves until "quorate promote --token" has run at the
other. A cluster that is Fenced becomes a standby of its successor, and there is no token.`}
	s := addSwitchFlags(cmd, "check the members and the stores, and change nothing", "call the demotion off, and serve again, unless another site has been promoted")
	cmd.Flags().StringVar(&s.request.Store, "store", "", "the store that decides who goes on, first or second; the standby must reach it (default: the first that can)")
	return a.onCluster(cmd, s.demote)
}

func (s *switching) demote(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
	c, err := handle.Get(ctx)
	if err != nil {
		return err
	}
	s.request.Action = v1alpha1.ActionDemote
	switch standby := c.Status.Standby; {
	case s.cancel:
		return s.callOffDemotion(ctx, handle, c, screen)
	case standby != nil && standby.Token != "" && c.Status.Switchover != nil && standby.Epoch == c.Status.Epoch: // The command was run before.
		return s.show(screen, c, display.Demoted(c))
	case standby != nil:
		return fmt.Errorf("%s is a standby already, and its primary is %s; nothing was changed", c.Name, strings.ToLower(standby.Primary))
	case s.dryRun:
		return s.rehearseDemotion(ctx, handle, c, screen)
	case s.confirm == "":
		return fmt.Errorf("this stops the cluster until a standby is promoted; check with --dry-run, and then do it with --confirm %s", c.Name)
	case s.confirm != c.Name:
		return unconfirmed(s.confirm, c.Name)
	}
	if c, err = s.run(ctx, handle, c, screen); err != nil {
		return err
	}
	return s.show(screen, c, display.Demoted(c))
}

func (s *switching) show(screen *display.Screen, c *v1alpha1.EtcdCluster, text string) error {
	if *s.output == formatJSON {
		return printJSON(screen, c.Status)
	}
	screen.Print(text)
	return nil
}

func (s *switching) rehearseDemotion(ctx context.Context, handle cluster.Handle, c *v1alpha1.EtcdCluster, screen *display.Screen) error {
	survey, err := handle.Survey(ctx)
	if err != nil {
		return err
	}
	survey.Collect(ctx, observe.Fresh)
	view, record := plan.NewView(survey.Observation), survey.Observation.Founding
	outcome := "a successor has taken its place, so it would store the writes that only it has, and follow that"
	if record == nil {
		return errors.New("the cluster has not been founded")
	} else if len(view.Fenced()) == 0 || view.Quorate() {
		writer, stores, err := view.Demotion(record, survey.Template, member.StoreName(s.request.Store))
		if err != nil {
			return err
		}
		result, err := runTask(ctx, survey, writer, member.Task{Kind: member.TaskCheckDemotion, Demotion: member.Demotion{Stores: stores}})
		if err = cmp.Or(err, plan.Decides(member.StoreName(s.request.Store), result)); err != nil {
			return err
		}
		outcome = fmt.Sprintf("the standby must be able to reach the %s store, which would decide who goes on. "+
			"No standby can be seen from here, so check that `quorate status` there exits with 0", result.Stores[0])
	}
	return s.show(screen, c, fmt.Sprintf("%s can be demoted: %s.\nNothing was changed. To demote, use --confirm %[1]s in place of --dry-run.\n", display.Plain(c.Name), outcome))
}

// callOffDemotion is a promotion of the same site, once there is a token: the two compete in the store.
func (s *switching) callOffDemotion(ctx context.Context, handle cluster.Handle, c *v1alpha1.EtcdCluster, screen *display.Screen) (err error) {
	if pendingSwitchover(c) != nil && c.Status.Standby == nil {
		if c, err = withdraw(ctx, handle); err != nil {
			return err
		} else if c.Status.Standby == nil {
			return s.show(screen, c, "The demotion is called off, and any member that had stopped starts again.\n")
		}
	}
	if c.Status.Standby == nil || c.Status.Standby.Token == "" {
		return errors.New("there is no demotion to call off")
	}
	s.request = v1alpha1.Switchover{Action: v1alpha1.ActionPromote, Token: c.Status.Standby.Token}
	return s.finishPromotion(ctx, handle, c, screen)
}

// pendingSwitchover allows for a status that has yet to catch up with the spec.
func pendingSwitchover(c *v1alpha1.EtcdCluster) *v1alpha1.Switchover {
	r, last := c.Spec.Switchover, c.Status.Switchover
	if r != nil && (c.Status.PendingSwitchover == r.ID || c.Status.ObservedGeneration < c.Generation && (last == nil || last.ID != r.ID)) {
		return r
	}
	return nil
}

// withdraw returns the cluster as it is once any pass that still saw the request has ended.
func withdraw(ctx context.Context, handle cluster.Handle) (c *v1alpha1.EtcdCluster, err error) {
	_, err = handle.Edit(ctx, func(spec *v1alpha1.EtcdClusterSpec) { spec.Switchover = nil })
	for deadline := time.Now().Add(callOffPatience); err == nil && time.Now().Before(deadline); {
		handle.Await(ctx, time.Until(deadline))
		c, err = handle.Get(ctx)
	}
	return c, err
}

// run returns once the request has been carried out. The same command, run again, waits for the one that is pending.
func (s *switching) run(ctx context.Context, handle cluster.Handle, c *v1alpha1.EtcdCluster, screen *display.Screen) (*v1alpha1.EtcdCluster, error) {
	s.request.ID = requestID()
	if pending := pendingSwitchover(c); pending != nil {
		if s.request.ID = pending.ID; !reflect.DeepEqual(*pending, s.request) {
			return nil, fmt.Errorf("another request, %s, is pending; wait for it, or take it back with --cancel", pending.ID)
		}
	}
	if err := s.request.Validate(field.NewPath("spec", "switchover")).ToAggregate(); err != nil {
		return nil, err
	} else if c.Spec.Paused != nil && *c.Spec.Paused {
		return nil, errors.New("changes are paused; run `quorate resume` first")
	}
	if _, err := handle.Edit(ctx, func(spec *v1alpha1.EtcdClusterSpec) { spec.Switchover = &s.request }); err != nil {
		return nil, err
	}
	return s.await(ctx, handle, screen, func(c *v1alpha1.EtcdCluster) (bool, error) {
		switch outcome := c.Status.Switchover; {
		case outcome != nil && outcome.ID == s.request.ID && outcome.Refused:
			return false, fmt.Errorf("it was refused: %s", outcome.Message)
		case outcome != nil && outcome.ID == s.request.ID:
			return true, nil
		case c.Spec.Switchover == nil || c.Spec.Switchover.ID != s.request.ID:
			return false, errors.New("something else has changed spec.switchover, which withdraws this request; if a tool keeps the spec, put the request in its copy")
		}
		return false, nil
	})
}

func (s *switching) await(ctx context.Context, handle cluster.Handle, screen *display.Screen, done func(*v1alpha1.EtcdCluster) (bool, error)) (*v1alpha1.EtcdCluster, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	defer screen.Live("")
	for ; ctx.Err() == nil; handle.Await(ctx, time.Second) {
		c, err := handle.Get(ctx)
		if err != nil {
			screen.Log("error", err.Error())
			continue
		}
		if ended, err := done(c); ended || err != nil {
			return c, err
		}
		if ready := display.Condition(c.Status, v1alpha1.ConditionReady); *s.output != formatJSON && ready.Status != metav1.ConditionTrue {
			screen.Progress(c)
		}
	}
	return nil, errors.New("no longer waiting; the work goes on, `quorate status --watch` shows it, and this command with --cancel takes it back")
}
