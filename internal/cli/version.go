package cli

import (
	"runtime"

	"github.com/spf13/cobra"
	etcdversion "go.etcd.io/etcd/api/v3/version"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/sys/version"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the release, and that of the etcd linked in", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			display.NewScreen(cmd.OutOrStdout()).Printf("quorate %s (etcd %s, %s, %s/%s)", version.Version, etcdversion.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}
