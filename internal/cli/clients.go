package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// addressBook is a handle whose platform knows who has an address.
type addressBook interface {
	// Holder is empty for an address that it does not know, or may not look up.
	Holder(ctx context.Context, address string) string
}

func (a *app) clientsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "clients", Short: "Show who is connected, how much each sends, and which users write", Long: `Show who is connected, how much each sends, and which users write.

Connections and traffic are counted by the members' gates, since each agent started. Writes are those at the end
of a member's WAL, which is 64 to 128 MB where there is as much, and include those that failed.`}
	output := addOutputFlag(cmd)
	limit := cmd.Flags().Int("limit", 20, "the most addresses, and the most users, to show")
	return a.onPrimary(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		survey, err := handle.Survey(ctx)
		if err = errors.Join(err, checkLimit(*limit)); err != nil {
			return err
		}
		var found display.Clients
		found.Clients, found.Notes = busiestClients(ctx, handle, survey, *limit)
		result, err := inquire(ctx, survey, member.Task{Kind: member.TaskWriters, Inquiry: &member.Inquiry{}})
		if found.Writers = append([]member.UserWrites{}, result.Writers[:min(len(result.Writers), *limit)]...); err != nil {
			if len(found.Clients) == 0 {
				return err
			}
			found.Notes = append(found.Notes, fmt.Sprint("the writes could not be read: ", err))
		}
		if *output == formatJSON {
			return printJSON(screen, found)
		}
		screen.Print(found.String())
		return nil
	})
}

// busiestClients asks every gate. The notes name those that are left out.
func busiestClients(ctx context.Context, handle cluster.Handle, survey coordinate.Survey, limit int) (_ []display.Client, notes []string) {
	homes := survey.Observation.Homes
	gates, failures := make([][]member.Traffic, len(homes)), make([]error, len(homes))
	var calls sync.WaitGroup
	for i, home := range homes {
		calls.Go(func() {
			if failures[i] = errors.New("its agent does not answer, or is of an earlier release"); len(home.Report.Lacks([]member.Capability{member.Inquiries})) == 0 {
				gates[i], failures[i] = agentapi.Clients.Call(ctx, survey.Agents[home.Name], agentapi.Done{})
			}
		})
	}
	calls.Wait()
	for i, err := range failures {
		if err != nil {
			notes = append(notes, fmt.Sprintf("the clients of %s are left out: %v", homes[i].Name, err))
		}
	}
	clients := display.ClientsOf(gates, limit)
	if book, knows := handle.(addressBook); knows {
		for i := range clients {
			clients[i].Name = book.Holder(ctx, clients[i].Address)
		}
	}
	return clients, notes
}
