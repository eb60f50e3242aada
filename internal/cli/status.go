package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/summary"
)

const exitCodes = `The exit code is 0 if the cluster is healthy and matches its spec, 1 if it is degraded or
changing, and 2 if it has no quorum or cannot be reached.`

// statusReport is the JSON form of `status`.
type statusReport struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	v1alpha1.EtcdClusterStatus
}

func reportOf(c *v1alpha1.EtcdCluster) statusReport {
	return statusReport{Name: c.Name, Namespace: c.Namespace, EtcdClusterStatus: c.Status}
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show the members, and what the cluster is waiting for", Long: "Show the members, and what the cluster is waiting for.\n\n" + exitCodes}
	output := addOutputFlag(cmd)
	watch := cmd.Flags().BoolP("watch", "w", false, "keep showing changes")
	all := cmd.Flags().BoolP("all-namespaces", "A", false, "show every cluster on Kubernetes, one to a line, the worst first")
	eitherFlag(cmd, "watch", "all-namespaces")
	one := a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		if *watch {
			return watchStatus(ctx, handle, screen, *output)
		}
		c, err := handle.Get(ctx)
		if err != nil {
			return err
		}
		return exitFor(summary.HealthOf(c.Status), showStatus(screen, c, *output))
	}).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *all {
			return unreachable(a.showFleet(cmd, args, *output))
		}
		return unreachable(one(cmd, args))
	}
	return cmd
}

// unreachable gives a failure to look the exit code of a cluster that cannot be seen.
func unreachable(err error) error {
	if exit := (*exitError)(nil); err == nil || errors.As(err, &exit) {
		return err
	}
	return exitFor(summary.Unavailable, err)
}

func showStatus(screen *display.Screen, c *v1alpha1.EtcdCluster, output format) error {
	if output == formatJSON {
		return printJSON(screen, reportOf(c))
	}
	screen.Print(display.Status(c, time.Now()))
	return nil
}

func watchStatus(ctx context.Context, handle cluster.Handle, screen *display.Screen, output format) error {
	var shown string
	for ; ctx.Err() == nil; handle.Await(ctx, time.Second) {
		c, err := handle.Get(ctx)
		if err != nil {
			if ctx.Err() == nil && output == formatText {
				screen.Live("")
				screen.Log("error", err.Error())
			}
			continue
		}
		// With the clock held still, only a real change shows.
		switch current := display.Status(c, time.Time{}); {
		case screen.IsTerminal() && output == formatText:
			screen.Live(display.Status(c, time.Now()))
		case current != shown:
			if shown = current; output == formatText {
				screen.Printf("--- %s", time.Now().Format(time.TimeOnly))
			}
			if err := showStatus(screen, c, output); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *app) showFleet(cmd *cobra.Command, args []string, output format) error {
	if len(args) > 0 || a.dir != "" {
		return errors.New("-A lists every cluster on Kubernetes; give it no name and no --dir")
	}
	clusters, err := a.kubernetes.List(cmd.Context(), true)
	if err != nil {
		return err
	}
	worst, reports := summary.Healthy, []statusReport{}
	for i, c := range clusters {
		if c.Spec.Replicas == nil || *c.Spec.Replicas > 0 {
			worst = max(worst, summary.HealthOf(c.Status))
		}
		reports = append(reports, reportOf(&clusters[i]))
	}
	switch screen := display.NewScreen(cmd.OutOrStdout()); {
	case output == formatJSON:
		err = printJSON(screen, reports)
	case len(clusters) == 0:
		screen.Printf("There are no EtcdClusters.")
	default:
		screen.Print(display.Fleet(clusters, time.Now()))
	}
	return errors.Join(err, exitFor(worst, nil))
}
