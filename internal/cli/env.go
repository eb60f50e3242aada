package cli

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/core/member"
)

var needsNoQuotes = regexp.MustCompile(`^[A-Za-z0-9_./:,@%+=-]+$`)

func (a *app) envCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "env", Short: "Print the variables with which etcdctl reaches the cluster", Example: `  eval "$(quorate env)"
  etcdctl put hello world`}
	user := cmd.Flags().String("etcd-user", member.Root, "connect as this user of spec.auth.users")
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, _ *display.Screen) error {
		connection, err := handle.Connection(ctx, member.UserName(*user))
		if err != nil {
			return err
		}
		if c, err := handle.Get(ctx); err == nil && lacksLogin(c) {
			fmt.Fprintln(cmd.ErrOrStderr(), unknownLogin+"; set ETCDCTL_USER and ETCDCTL_PASSWORD yourself")
		}
		if connection.Note != "" {
			fmt.Fprintln(cmd.ErrOrStderr(), display.Plain(connection.Note))
		}
		// Not through the screen, which would alter a path with odd characters.
		_, err = fmt.Fprint(cmd.OutOrStdout(), exports(connection))
		return err
	})
}

func exports(c cluster.Connection) string {
	var script strings.Builder
	for _, variable := range [][2]string{{"ENDPOINTS", strings.Join(c.Endpoints, ",")}, {"CACERT", c.CACert}, {"CERT", c.Cert}, {"KEY", c.Key}, {"USER", c.Username}, {"PASSWORD", c.Password}} {
		if variable[1] == "" {
			fmt.Fprintf(&script, "unset ETCDCTL_%s\n", variable[0])
		} else {
			fmt.Fprintf(&script, "export ETCDCTL_%s=%s\n", variable[0], shellQuote(variable[1]))
		}
	}
	return script.String()
}

func shellQuote(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
