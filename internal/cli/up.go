package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	etcdversion "go.etcd.io/etcd/api/v3/version"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/document"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/up"
)

// quietStart is longer than an ordinary start, whose steps are of no interest in a log.
const quietStart = 3 * time.Second

func (a *app) upCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "up", Short: "Run a local cluster in the foreground", Args: cobra.NoArgs, Long: `Run a local cluster in the foreground: three members with mutual TLS, unless a file says otherwise.

Members take free ports on loopback, and keep them. Ctrl-C stops the cluster. Its data, spec and
logs stay in --dir, and the next "up" goes on from there.`}
	path := addFileFlag(cmd, false)
	etcdDir := cmd.Flags().String("etcd-dir", os.Getenv("QUORATE_ETCD_DIR"), "directory with VERSION/etcd for releases other than the one linked in (default $QUORATE_ETCD_DIR)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if a.kubernetes.Chosen() {
			return errors.New("`up` runs a cluster on this machine; on Kubernetes, use `quorate apply`")
		}
		options, err := a.upOptions(*etcdDir)
		if err != nil {
			return err
		}
		if *path != "" {
			if options.Document, err = document.ReadFile(*path, cmd.InOrStdin()); err != nil {
				return err
			}
		}
		screen := display.NewScreen(cmd.OutOrStdout())
		options.Notice = func(message string) { screen.Log("agents", message) }
		options.Observe = a.narrate(screen, options)
		err = up.Run(cmd.Context(), options)
		if screen.Live(""); err == nil {
			screen.Printf("Stopped. The data is kept in %s.", options.Dir)
		}
		return err
	}
	return cmd
}

func (a *app) upOptions(etcdDir string) (up.Options, error) {
	self, err := os.Executable()
	if err != nil {
		return up.Options{}, fmt.Errorf("find this program: %w", err)
	}
	options := up.Options{Agent: []string{self, "agent"}, Etcd: member.Binaries{Command: []string{self, "etcd"}, Version: etcdversion.Version}}
	// The small agent is used where it is installed.
	if small, err := exec.LookPath(filepath.Join(filepath.Dir(self), "quorate-agent")); err == nil {
		options.Agent = []string{small}
	}
	if etcdDir != "" {
		if options.Etcd.Dir, err = filepath.Abs(etcdDir); err != nil {
			return options, err
		}
	}
	options.Dir, err = a.directory()
	return options, err
}

// narrate shows progress until the cluster first serves, then how to connect, and then each change.
func (a *app) narrate(screen *display.Screen, options up.Options) func(*v1alpha1.EtcdCluster) {
	began, introduced, changing := time.Now(), false, false
	return func(c *v1alpha1.EtcdCluster) {
		ready := display.Condition(c.Status, v1alpha1.ConditionReady)
		settled := ready.Status == metav1.ConditionTrue
		switch {
		case !introduced && settled && c.Status.Standby != nil:
			introduced = true
			screen.Live("")
			screen.Print(display.Status(c, time.Now()))
			screen.Printf("\nLogs are in %s. Ctrl-C stops the standby and keeps its copies.", options.Dir.Path("logs"))
		case !introduced && settled:
			introduced = true
			screen.Live("")
			screen.Print(display.Status(c, time.Now()))
			screen.Printf("\nTo connect, in another terminal:\n  eval \"$(%s)\"\n  etcdctl put hello world\n\nLogs are in %s. Ctrl-C stops the cluster and keeps its data.",
				a.envInvocation(options), options.Dir.Path("logs"))
		case !introduced && (ready.Status == metav1.ConditionUnknown || !screen.IsTerminal() && time.Since(began) < quietStart):
		case !introduced:
			screen.Progress(c)
		case changing || !settled:
			changing = !settled
			screen.Log("", ready.Message)
		}
	}
}

func (a *app) envInvocation(options up.Options) string {
	command := shellQuote(os.Args[0]) + " env"
	if strings.Contains(os.Args[0], "go-build") {
		command = "go run ./cmd/quorate env"
	}
	if a.dir != "" || a.plugin || os.Getenv("QUORATE_DIR") != "" {
		command += " --dir " + shellQuote(string(options.Dir))
	}
	return command
}
