package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/keyspace"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

const (
	maxRate = 100_000
	// undoAttempts lets an undo outlast a rollout, which may take away one member after another.
	undoAttempts = 5
	undoPause    = 2 * time.Second
)

func (a *app) undoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "undo", Short: "Make one prefix what it was, and touch nothing else", Long: `Make one prefix what it was at a revision or a time, and touch nothing else.

It puts and deletes keys as a client would, so watchers see it and nothing restarts. A key that somebody changes
meanwhile is left, and named. Ctrl-C stops it, and the same command then finishes it.

` + escapes}
	output, flags := addOutputFlag(cmd), addPointFlags(cmd)
	flags.require("the revision to go back to", "go back to what the log had seen by this time, such as 2026-03-01T09:30:00Z")
	inquiry := member.Inquiry{Span: member.Span{Prefix: true}}
	cmd.Flags().Var((*keyFlag)(&inquiry.Span.Key), "prefix", "every key that begins with this; end it with a slash to spare its neighbours")
	cmd.Flags().Var((*keyFlag)(&inquiry.Onto), "to-prefix", "write the keys under this empty prefix, and leave the original as it is")
	cmd.Flags().BoolVar(&inquiry.Leased, "leased", false, "also keys that have or had a lease, such as locks; a dead lease is granted anew")
	cmd.Flags().IntVar(&inquiry.Rate, "rate", 2000, "the most writes a second; each 4 KiB of a value counts as one more")
	cmd.Flags().IntVar(&inquiry.Limit, "limit", 20, "the most keys that a dry run lists")
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would be written, and change nothing")
	confirm := cmd.Flags().String("confirm", "", "the cluster's name, to show that you mean it")
	return a.onPrimary(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		point, err := flags.point()
		if err = errors.Join(err, keyspace.CheckUndo(inquiry.Span.Key, inquiry.Onto), checkLimit(inquiry.Limit)); err != nil {
			return err
		}
		c, err := handle.Get(ctx)
		switch {
		case err != nil:
			return err
		case inquiry.Rate < 1 || inquiry.Rate > maxRate:
			return fmt.Errorf("use a --rate from 1 to %d", maxRate)
		case resolve.Point(point).Time.After(time.Now()):
			return fmt.Errorf("--time %s is yet to come; check its zone", point.Time)
		case c.Spec.Backup == nil:
			return errors.New("an undo reads the backups, which are off; set spec.backup.url")
		case c.Status.PendingRestore != "":
			return errors.New("a restore is pending, which will replace every key; wait for it, or call it off with `quorate restore --cancel`")
		case *dryRun:
			inquiry.Rate = 0
		case *confirm != c.Name:
			return unconfirmed(*confirm, c.Name)
		}
		result, err := undo(ctx, handle, member.Task{Kind: member.TaskUndo, Inquiry: &inquiry, Restore: member.Restore{To: resolve.Point(point)}})
		if ctx.Err() != nil && !*dryRun {
			return errors.New("stopped; if the undo had begun, the same command finishes it and says how to take it back")
		}
		return output.show(screen, result, err, func(result member.TaskResult) string { return display.Undone(again(cmd), c.Name, inquiry, result) })
	})
}

// again is the command with whatever has chosen its cluster.
func again(cmd *cobra.Command) string {
	words := append([]string{cmd.CommandPath()}, cmd.Flags().Args()...)
	for _, name := range []string{"dir", "kubeconfig", "context", "cluster", "server", "namespace"} {
		if flag := cmd.Flag(name); flag != nil && flag.Changed {
			words = append(words, "--"+name, shellQuote(flag.Value.String()))
		}
	}
	return strings.Join(words, " ")
}

// undo turns to another member if one goes away, and that takes the undo up where it was.
func undo(ctx context.Context, handle cluster.Handle, task member.Task) (member.TaskResult, error) {
	var epoch member.Token
	for attempt := 1; ; attempt++ {
		survey, err := handle.Survey(ctx)
		if err != nil {
			return member.TaskResult{}, err
		} else if survey.Template.Backup == nil || attempt == 1 && !plan.NewView(survey.Observation).Quorate() {
			return member.TaskResult{}, errors.New("an undo needs a cluster that takes writes and is backed up; see `quorate status`")
		}
		if token := ofCluster(survey, task).Token; attempt == 1 {
			epoch, task.Restore.From = token, survey.Template.Backup.Place
		} else if token != epoch {
			return member.TaskResult{}, errors.New("the cluster was restored meanwhile, so the undo has stopped")
		}
		if err := flush(ctx, handle); err != nil && attempt == 1 {
			return member.TaskResult{}, fmt.Errorf("nothing was changed, since the backups lack the latest writes and the undo could not be undone: %w", err)
		}
		result, err := inquire(ctx, survey, task)
		if _, gone := errors.AsType[unanswered](err); !gone || ctx.Err() != nil {
			return result, err
		} else if attempt == undoAttempts {
			return result, fmt.Errorf("%w; the same command finishes the undo", err)
		}
		survey.AwaitChange(ctx, undoPause)
	}
}
