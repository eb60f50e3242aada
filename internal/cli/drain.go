package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
)

const (
	drainTimeout = 5 * time.Minute
	orderRetry   = 250 * time.Millisecond
)

func (a *app) drainCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "drain", Short: "Move a member's clients away; it goes on voting", Long: `Move a member's clients away; it goes on voting.

The member turns unready, waits spec.drainDelay for load balancers, hands off if it leads, and
closes its client port. If clients are still connected, etcd is restarted once, which is what
tells them to move. The drain outlives restarts, until "member resume" or the end of --for.`}
	period := cmd.Flags().Duration("for", 0, "resume by itself after this long")
	timeout := cmd.Flags().Duration("timeout", drainTimeout, "how long to wait for the member's turn and its drain")
	return a.onMember(cmd, func(ctx context.Context, m chosen) error {
		if *period != 0 && *period < time.Second {
			return errors.New("--for must be at least 1s")
		}
		ctx, cancel := context.WithTimeout(ctx, *timeout)
		defer cancel()
		if err := m.drain(ctx, *period); err != nil {
			return fmt.Errorf("%s is not drained: %w", m.Name, err)
		}
		if *period > 0 {
			m.screen.Printf("%s is drained for %s, and goes on voting.", m.Name, *period)
		} else {
			m.screen.Printf("%s is drained, and goes on voting. `quorate member resume %s` puts it back.", m.Name, m.Name)
		}
		return nil
	})
}

func (m *chosen) drain(ctx context.Context, period time.Duration) error {
	var last error
	wasServing, sawDrained := m.State() == member.Serving, false
	for ordered := false; ctx.Err() == nil; {
		sawDrained = sawDrained || m.Report != nil && m.Report.Drained
		switch state := m.State(); {
		case ordered && (state == member.Maintenance || !wasServing && m.Report != nil && m.Report.Drained):
			return nil
		case ordered && state == member.Serving && sawDrained: // A short --for has already run out.
			return nil
		case ordered && state != member.Serving:
			m.screen.Log("", fmt.Sprintf("%s is %s", m.Name, state))
		default: // The agent gives a drain up if another member fails meanwhile.
			if last = m.orderDrain(ctx, period); last != nil && !agentapi.IsRefusal(last) {
				return last
			}
			if ordered = last == nil; !ordered {
				m.screen.Log("", "waiting: "+last.Error())
			}
		}
		m.survey.AwaitChange(ctx, orderRetry)
		if err := m.look(ctx); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return errors.Join(last, ctx.Err())
}

func (m *chosen) orderDrain(ctx context.Context, period time.Duration) error {
	if err := plan.NewView(m.survey.Observation).CanDrain(m.Name); err != nil {
		return err
	}
	if err := m.answers(); err != nil {
		return err
	}
	return coordinate.Post(ctx, m.survey, coordinate.To(m.Name, agentapi.Drain, member.DrainOrder{ID: m.Report.ID, For: period}))
}

func (a *app) memberResumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "Let a drained or slow member take clients again"}
	return a.onMember(cmd, func(ctx context.Context, m chosen) error {
		if err := m.answers(); err != nil {
			return err
		}
		if !m.Report.Drained && !m.Report.Shunned() && m.State() != member.Draining {
			m.screen.Printf("%s was not drained.", m.Name)
			return nil
		}
		if err := coordinate.Post(ctx, m.survey, coordinate.To(m.Name, agentapi.Resume, member.ResumeOrder{ID: m.Report.ID})); err != nil {
			return err
		}
		m.screen.Printf("%s takes clients again.", m.Name)
		if m.Report.Shunned() {
			m.screen.Printf("If it is still slow it sheds them again; spec.healing.slowMembers: Report turns that off.")
		}
		return nil
	})
}
