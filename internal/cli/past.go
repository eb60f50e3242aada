package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/member"
)

const escapes = `Keys are shown and typed with escapes such as \xff and \n for bytes that do not print, and \\ for a backslash.`

// pastCommand is a verb that reads a key or a prefix from the backups.
type pastCommand struct {
	*cobra.Command
	task    member.Task
	inquiry member.Inquiry
	point   *pointFlags
	// check has the last word on the flags, and show prints the result as text.
	check func() error
	show  func(*display.Screen, member.TaskResult) error
}

func (a *app) pastCommand(kind member.TaskKind, cmd *cobra.Command, text func(member.Inquiry, member.TaskResult) string) *pastCommand {
	p := &pastCommand{Command: cmd, point: addPointFlags(cmd), check: func() error { return nil }}
	p.task = member.Task{Kind: kind, Inquiry: &p.inquiry}
	p.show = func(screen *display.Screen, result member.TaskResult) error {
		screen.Print(text(p.inquiry, result))
		return nil
	}
	cmd.Use, cmd.Long = cmd.Use+" KEY|--prefix PREFIX [CLUSTER]", cmd.Long+"\n\n"+escapes
	cmd.Args, cmd.ValidArgsFunction = cobra.MaximumNArgs(2), cobra.NoFileCompletions
	output, store := addOutputFlag(cmd), addStoreFlags(cmd)
	cmd.Flags().Var((*keyFlag)(&p.inquiry.Span.Key), "prefix", "every key that begins with this")
	cmd.Flags().IntVar(&p.inquiry.Limit, "limit", 100, "the most lines to show")
	cmd.Flags().BoolVar(&p.inquiry.Values, "values", false, "show values too; JSON has them in base64")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := spanOf(cmd, args, &p.inquiry)
		point, pointErr := p.point.point()
		p.task.Restore.To = resolve.Point(point)
		if err = errors.Join(err, pointErr, checkLimit(p.inquiry.Limit), p.check()); err != nil {
			return err
		}
		result, err := a.inquireOfStore(cmd, name, store, p.task)
		if screen := display.NewScreen(cmd.OutOrStdout()); err == nil && *output == formatJSON {
			return printJSON(screen, result)
		} else if err == nil {
			return p.show(screen, result)
		}
		return err
	}
	return p
}

func (p *pastCommand) addAfterFlag() {
	p.Flags().Var((*keyFlag)(&p.inquiry.After), "after", "begin after this key, to see the next lines")
}

func (a *app) historyCommand() *cobra.Command {
	p := a.pastCommand(member.TaskHistory, &cobra.Command{Use: "history", Short: "Show who put and deleted a key, and when", Long: `Show who put and deleted a key, and when.

It reads the backups, so it reaches past compactions and restores. It shows the latest changes, the oldest first.
A user is left out where it cannot be known.`}, display.History)
	p.Flags().Var((*pointFlag)(&p.inquiry.Since), "since", "begin at this revision or time, or this long ago, such as 90m")
	return p.Command
}

func (a *app) getCommand() *cobra.Command {
	p := a.pastCommand(member.TaskGet, &cobra.Command{Use: "get", Short: "Read keys as they were at a revision or a time", Long: `Read keys as they were at a revision or a time.

It reads the backups, so it reaches past compactions and restores.`}, display.Entries)
	p.addAfterFlag()
	raw, asText := p.Flags().Bool("raw", false, "write only one key's value, byte for byte, to a file or a pipe"), p.show
	p.check = func() error {
		if *raw && (p.inquiry.Span.Prefix || p.Flags().Changed("output") || display.NewScreen(p.OutOrStdout()).IsTerminal()) {
			return errors.New("--raw writes one key's value, and only to a file or a pipe; --values shows values here")
		}
		p.inquiry.Values = p.inquiry.Values || *raw
		return nil
	}
	p.show = func(screen *display.Screen, result member.TaskResult) (err error) {
		switch {
		case len(result.Entries) == 0 && !p.inquiry.Span.Prefix:
			return fmt.Errorf("%s did not exist at revision %d; `quorate history` shows when it did, and --prefix takes all keys that begin with it", p.inquiry.Span.Key, result.Point.Revision)
		case !*raw:
			return asText(screen, result)
		case result.Entries[0].Value == nil:
			return errors.New("the value is over 2 MiB; `quorate backup export` writes a database that has it")
		}
		_, err = p.OutOrStdout().Write(result.Entries[0].Value)
		return err
	}
	return p.Command
}

func (a *app) diffCommand() *cobra.Command {
	p := a.pastCommand(member.TaskDiff, &cobra.Command{Use: "diff", Short: "Show which keys differ between two points", Long: `Show which keys differ between two points.

It compares --revision or --time with the present, or with --to. It reads the backups, so it reaches past compactions and restores.`}, display.Differences)
	p.addAfterFlag()
	p.point.require("compare this revision", "compare what the log had seen by this time, such as 2026-03-01T09:30:00Z")
	var to member.Point
	p.Flags().Var((*pointFlag)(&to), "to", "with this revision or time, or this long ago (default: the latest)")
	p.check = func() error {
		p.inquiry.Since, p.task.Restore.To = p.task.Restore.To, to
		return nil
	}
	return p.Command
}
