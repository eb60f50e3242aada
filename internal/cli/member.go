package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/observe"
)

// chosen is the member that a command names, as just surveyed.
type chosen struct {
	plan.Home
	handle cluster.Handle
	survey coordinate.Survey
	screen *display.Screen
}

func (a *app) memberCommand() *cobra.Command {
	return parent("member", "Drain, resume or replace one member, or ask whether it can stop",
		a.drainCommand(), a.memberResumeCommand(), a.replaceCommand(), a.canStopCommand(), a.setAsideCommand())
}

// onMember makes a command of the form `VERB NAME [CLUSTER]`.
func (a *app) onMember(cmd *cobra.Command, act func(context.Context, chosen) error) *cobra.Command {
	cmd.Use += " NAME [CLUSTER]"
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("name the member, as in `%s main-0`; `quorate status` lists them", cmd.CommandPath())
		}
		return cobra.MaximumNArgs(2)(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.run(cmd, optional(args[1:]), nil, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
			m := chosen{Home: plan.Home{Name: member.Name(args[0])}, handle: handle, screen: screen}
			if err := m.look(ctx); err != nil {
				return err
			}
			return act(ctx, m)
		})
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		if len(args) == 0 {
			_ = a.run(cmd, "", nil, func(ctx context.Context, handle cluster.Handle, _ *display.Screen) error {
				survey, err := handle.Survey(ctx)
				names = memberNames(survey)
				return err
			})
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	return cmd
}

func memberNames(survey coordinate.Survey) []string {
	var names []string
	for _, home := range survey.Observation.Homes {
		names = append(names, string(home.Name))
	}
	return names
}

func (m *chosen) look(ctx context.Context) (err error) {
	if m.survey, err = m.handle.Survey(ctx); err != nil {
		return err
	}
	home, ok := m.survey.Observation.Home(m.Name)
	if !ok {
		return fmt.Errorf("there is no member %q; the members are %s", m.Name, strings.Join(memberNames(m.survey), ", "))
	}
	m.Home = home
	return nil
}

func (a *app) replaceCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "replace", Short: "Replace a member by a new one, and keep its data"}
	waiting := addWaitFlags(cmd)
	return a.onMember(cmd, func(ctx context.Context, m chosen) error {
		if err := m.handle.Replace(ctx, m.Name); err != nil {
			return err
		}
		m.screen.Printf("%s is to be replaced. Its data will be kept.", m.Name)
		if !plan.NewView(m.survey.Observation).Quorate() {
			m.screen.Printf("That happens once there is quorum again, after a recovery too.")
		}
		if !waiting.wait {
			return nil
		}
		old := plan.NewView(m.survey.Observation).Seats
		was := old[slices.IndexFunc(old, func(seat plan.Seat) bool { return seat.Name == m.Name })].Peer.ID.String()
		c, err := awaitSettled(ctx, m.handle, m.screen, waiting.timeout, func(c *v1alpha1.EtcdCluster) bool {
			return display.Condition(c.Status, v1alpha1.ConditionReady).Reason != string(plan.ReasonSettled) ||
				!slices.ContainsFunc(c.Status.Members, func(s v1alpha1.MemberStatus) bool { return s.Name == string(m.Name) && s.ID == was })
		})
		if err == nil {
			m.screen.Print("\n" + display.Status(c, time.Now()))
		}
		return err
	})
}

func (a *app) canStopCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "can-stop", Short: "Say by exit code whether a member can stop now with quorum kept", Long: `Say by exit code whether a member can stop now with quorum kept, for reboot and patching tools.

The exit code is 0 for yes, 1 for no, and 2 if it cannot be told. It reserves nothing: stop the
agent with SIGTERM, which takes a turn.`}
	run := a.onMember(cmd, func(ctx context.Context, m chosen) error {
		m.survey.Collect(ctx, observe.Fresh)
		if !slices.ContainsFunc(m.survey.Observation.Reports(), func(r *member.Report) bool { return r != nil }) {
			return errors.New("no member's agent answers")
		}
		if err := plan.NewView(m.survey.Observation).CanStop(m.Name); err != nil {
			m.screen.Printf("no: %v", err)
			return &exitError{code: 1}
		}
		m.screen.Printf("yes: %s can stop, and quorum is kept", m.Name)
		return nil
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return unreachable(run(cmd, args)) }
	return cmd
}

func (m *chosen) answers() error {
	if m.Report == nil {
		return fmt.Errorf("the agent of %s does not answer", m.Name)
	}
	return nil
}
