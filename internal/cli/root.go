// Package cli is the command line. A verb on a running cluster works through a cluster.Handle, and so on
// both platforms. Those that preview a new cluster, render one or seize its record use the hosts' packages.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/summary"
)

const (
	groupRun    = "run"
	groupChange = "change"
	groupUpkeep = "upkeep"
)

// app is what the commands share.
type app struct {
	kubernetes Kubernetes
	// plugin is set when run as `kubectl quorate`.
	plugin bool
	dir    string
}

// New returns the root command. Further commands, such as the operator's, may be added to it.
func New(program string, kubernetes Kubernetes) *cobra.Command {
	a := &app{kubernetes: kubernetes, plugin: filepath.Base(program) == "kubectl-quorate"}
	root := &cobra.Command{
		Use:   "quorate",
		Short: "Run etcd clusters whose planned changes cost no quorum and fail no request",
		Long: `Quorate runs etcd clusters whose planned changes cost no quorum and fail no request.

A command acts on the cluster in --dir. Given a cluster's name or any of kubectl's flags
(--namespace, --context, --kubeconfig and the others), it acts on Kubernetes instead.`,
		SilenceErrors: true, SilenceUsage: true,
	}
	if a.plugin {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl quorate"}
	}
	root.PersistentFlags().StringVar(&a.dir, "dir", "", "directory of a local or hosts cluster (default $QUORATE_DIR, or .quorate)")
	_ = root.MarkPersistentFlagDirname("dir")
	kubernetes.AddFlags(root.PersistentFlags())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	addGroup(root, groupRun, "Run and look:", a.upCommand(), a.envCommand(), a.statusCommand(), a.topCommand(), a.reportCommand())
	addGroup(root, groupChange, "Change:", a.planCommand(), a.applyCommand(), a.restartCommand(), a.pauseCommand(), a.resumeCommand(), a.drillCommand())
	addGroup(root, groupUpkeep, "Keep up:", a.memberCommand(), a.defragCommand(), a.certsCommand(), a.credentialsCommand())
	addGroup(root, "machines", "Dedicated machines:", a.hostsCommand(), a.awsCommand())
	addGroup(root, "inside", "See inside:", a.usageCommand(), a.clientsCommand(), a.historyCommand(), a.getCommand(), a.diffCommand())
	addGroup(root, "data", "Save and restore:", a.backupCommand(), a.undoCommand(), a.restoreCommand(), a.recoverCommand())
	addGroup(root, "sites", "Change sites:", a.demoteCommand(), a.promoteCommand())
	root.AddCommand(versionCommand())
	return root
}

func addGroup(root *cobra.Command, id, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: id, Title: title})
	for _, command := range commands {
		command.GroupID = id
		root.AddCommand(command)
	}
}

// eitherFlag refuses the two flags together, before cobra does so in words of its own.
func eitherFlag(cmd *cobra.Command, one, other string) {
	cmd.MarkFlagsMutuallyExclusive(one, other) // Completion goes by this.
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed(one) && cmd.Flags().Changed(other) {
			return fmt.Errorf("--%s and --%s do not go together; give one of them", one, other)
		}
		return nil
	}
}

// parent is a command that only holds others, and refuses a verb that it does not have.
func parent(use, short string, verbs ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(verbs...)
	return cmd
}

// Execute runs the command until it ends or is interrupted, and returns the exit code.
func Execute(root *cobra.Command, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process.
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit := &exitError{code: 1, cause: err}
	errors.As(err, &exit)
	if exit.cause != nil {
		fmt.Fprintln(stderr, "quorate:", display.Plain(exit.cause.Error()))
	}
	return exit.code
}

// exitError sets the exit code. With no cause, nothing more is printed.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit code %d: %v", e.code, e.cause) }

func exitFor(health summary.Health, cause error) error {
	if health == summary.Healthy {
		return nil
	}
	return &exitError{code: int(health), cause: cause}
}
