package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/core/member"
)

const maxDepth = 16

func (a *app) usageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "usage", Short: "Show what fills the database, by prefix", Long: `Show what fills the database, by prefix, and the largest and busiest keys.

A follower reads its own database file, so it needs no backups and no room on the disk. HISTORY is the bytes of
earlier versions, which the next compaction frees, and WRITES counts from the last compaction on.

` + escapes}
	output, inquiry := addOutputFlag(cmd), member.Inquiry{Span: member.Span{Prefix: true}}
	cmd.Flags().Var((*keyFlag)(&inquiry.Span.Key), "prefix", "count only the keys that begin with this")
	cmd.Flags().IntVar(&inquiry.Depth, "depth", 2, "how many levels to show; a level ends at a slash")
	cmd.Flags().IntVar(&inquiry.Limit, "limit", 10, "the most prefixes to show under each")
	return a.onPrimary(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		if inquiry.Depth < 0 || inquiry.Depth > maxDepth {
			return fmt.Errorf("use a --depth from 0 to %d", maxDepth)
		} else if err := checkLimit(inquiry.Limit); err != nil {
			return err
		}
		survey, err := handle.Survey(ctx)
		if err != nil {
			return err
		}
		result, err := inquire(ctx, survey, member.Task{Kind: member.TaskUsage, Inquiry: &inquiry})
		return output.show(screen, result, err, func(result member.TaskResult) string { return display.SpaceUse(result, survey.Template.Quota()) })
	})
}
