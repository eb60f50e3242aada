package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
)

func (a *app) defragCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "defrag", Short: "Shrink every member's database now: one at a time, drained first, the leader last", Long: `Shrink every member's database now: one at a time, drained first, the leader last.

This also happens by itself when it would free enough; see spec.defragmentation. A pause holds
back only that, and not this command.`}
	compact := cmd.Flags().Bool("compact", false, "first drop all history; watches that are behind must then list again")
	timeout := cmd.Flags().Duration("timeout", 2*time.Hour, "how long to go on")
	return a.onPrimary(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		ctx, cancel := context.WithTimeout(ctx, *timeout)
		defer cancel()
		d := defragmentation{screen: screen, compact: *compact, before: map[member.Name]*member.Report{}, done: map[member.Name]bool{}}
		for finished := false; !finished; {
			survey, err := handle.Survey(ctx)
			if ctx.Err() != nil {
				return fmt.Errorf("stopped with %s done; a member that has begun finishes by itself", display.Count(len(d.done), "member"))
			}
			if err == nil {
				finished, err = d.advance(ctx, survey)
			}
			if err != nil {
				return err
			}
			if !finished {
				survey.AwaitChange(ctx, orderRetry)
			}
		}
		screen.Printf("Every member is defragmented.")
		return nil
	})
}

// defragmentation is one pass over the members.
type defragmentation struct {
	screen  *display.Screen
	compact bool
	// before has each member's report from when it was first seen.
	before map[member.Name]*member.Report
	done   map[member.Name]bool
}

func (d *defragmentation) advance(ctx context.Context, survey coordinate.Survey) (finished bool, _ error) {
	for _, home := range survey.Observation.Homes {
		if err := d.note(home); err != nil {
			return false, err
		}
	}
	switch decision := plan.NextDefragmentation(survey.Spec, survey.Observation, d.done, d.compact); decision.Verdict {
	case plan.Settled:
		return true, nil
	case plan.Stall:
		return false, errors.New(decision.Message)
	case plan.Wait:
		d.screen.Log("", decision.Message)
	case plan.Act:
		step, _ := decision.Step.(plan.Defragment)
		order := member.DefragmentOrder{Fence: survey.Fence(), ID: step.ID, Compact: step.Compact}
		if _, err := coordinate.Call(ctx, survey, step.Name, agentapi.Defragment, order); agentapi.IsRefusal(err) {
			d.screen.Log("", "waiting: "+err.Error())
		} else if err != nil {
			return false, err
		} else {
			d.screen.Log("", decision.Message)
		}
	}
	return false, nil
}

func (d *defragmentation) note(home plan.Home) error {
	before, now := d.before[home.Name], home.Report
	switch {
	case before == nil:
		d.before[home.Name] = now
	case now == nil || d.done[home.Name] || now.Defragmented.At.Equal(before.Defragmented.At):
	case now.Defragmented.Error != "":
		return fmt.Errorf("%s was not defragmented: %s", home.Name, now.Defragmented.Error)
	default:
		d.done[home.Name] = true
		d.screen.Log("", fmt.Sprintf("%s went from %s to %s", home.Name, display.Bytes(before.DBSize), display.Bytes(now.Defragmented.Size)))
	}
	return nil
}
