package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/hosts/hostdir"
)

func (a *app) credentialsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "credentials --to DIR", Short: "Write the files of spec.secrets, for a local or hosts cluster", Long: `Write the files of spec.secrets, for a local or hosts cluster.

Each becomes the directory DIR/NAME or, if it has a namespace, DIR/NAMESPACE/NAME. Run it again
after a change of the hosts, a password or the CAs: it writes only what is out of date.`}
	to := cmd.Flags().String("to", "", "the directory to write below")
	_, _ = cmd.MarkFlagRequired("to"), cmd.MarkFlagDirname("to")
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		hosts, onHosts := handle.(*hostdir.Handle)
		if !onHosts {
			return errors.New("on Kubernetes the operator keeps them as Secrets; see `kubectl get secrets`")
		}
		if _, err := hosts.Survey(ctx); err != nil {
			return err
		}
		delivered, err := hosts.Deliver(*to)
		for _, dir := range delivered {
			if dir.Written {
				screen.Printf("Wrote %s.", dir.Path)
			} else {
				screen.Printf("%s is up to date.", dir.Path)
			}
		}
		return err
	})
}
