package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/control/summary"
)

const (
	maxWriters = 256
	// maxValueSize is just under etcd's limit on a request.
	maxValueSize = 1_500_000
	// resendLimit is the largest request that a gRPC client sends again when a listener refuses it unread.
	resendLimit = 256 << 10
)

func (a *app) drillCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "drill", Short: "Restart every member under probe traffic, and report what clients saw", Long: `Restart every member under probe traffic, and report what clients saw.

The traffic is writers, a watch and a lease. Its keys are under ` + load.KeyPrefix + ` and are removed
afterwards. The exit code is 1 if a request failed or anything was lost.

With --value-size, values are large until they have taken half of the quota that is free. They
stay in etcd's history until its next compaction.`}
	var options load.Options
	output := addOutputFlag(cmd)
	cmd.Flags().IntVar(&options.Writers, "writers", 16, "concurrent writers")
	cmd.Flags().DurationVar(&options.Pause, "pause", 20*time.Millisecond, "each writer's rest between two requests")
	var valueSize resource.QuantityValue
	cmd.Flags().Var(&valueSize, "value-size", "the size of each value, such as 300k (default: a few bytes)")
	timeout := cmd.Flags().Duration("timeout", defaultTimeout, "how long the restart may take")
	return a.onPrimary(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		if options.Writers < 1 || options.Writers > maxWriters || options.Pause < 0 || options.Pause > time.Second {
			return fmt.Errorf("use from 1 to %d --writers, and a --pause of at most 1s", maxWriters)
		}
		if valueSize.Sign() < 0 || valueSize.CmpInt64(maxValueSize) > 0 {
			return errors.New("use a --value-size of at most 1500k, which is what etcd takes")
		}
		options.ValueSize = int(valueSize.Value())
		progress := screen
		if *output == formatJSON {
			progress = display.NewScreen(io.Discard)
		}
		result, err := drill(ctx, handle, progress, options, *timeout)
		if result.Requests > 0 && *output == formatJSON {
			err = errors.Join(err, printJSON(screen, result))
		} else if result.Requests > 0 {
			screen.Print("\n" + describeDrill(result))
		}
		if err == nil && !result.Clean() {
			return errors.New("the drill was not clean")
		}
		return err
	})
}

func drill(ctx context.Context, handle cluster.Handle, screen *display.Screen, options load.Options, timeout time.Duration) (load.Result, error) {
	c, err := handle.Get(ctx)
	if err != nil {
		return load.Result{}, err
	}
	if summary.HealthOf(c.Status) != summary.Healthy || c.Spec.Paused != nil && *c.Spec.Paused {
		return load.Result{}, fmt.Errorf("a drill needs a healthy cluster that is not paused: %s", display.Condition(c.Status, v1alpha1.ConditionReady).Message)
	}
	if options.LargeWrites, err = roomForValues(ctx, handle, options.ValueSize); err != nil {
		return load.Result{}, err
	}
	if options.Login, err = loginByHand(c, handle); err != nil {
		return load.Result{}, err
	}
	finish, err := handle.Probe(ctx, options)
	if err != nil {
		return load.Result{}, err
	}
	screen.Printf("Restarting %s under %s, a watch and a lease.", c.Name, display.Count(options.Writers, "writer"))
	change, err := requestRestart(ctx, handle)
	if err == nil {
		_, err = awaitSettled(ctx, handle, screen, timeout, func(c *v1alpha1.EtcdCluster) bool { return c.Status.ObservedGeneration >= change.Generation })
	}
	// The keys are removed after an interrupt too.
	result, finishErr := finish(context.WithoutCancel(ctx))
	if result.Failed > 0 && options.ValueSize >= resendLimit && c.Spec.Etcd.Listeners != v1alpha1.ListenersSplit && c.Spec.TLS.Client != v1alpha1.ClientTLSDisabled {
		err = errors.Join(err, errors.New("a request of over 256 KiB can fail when a shared listener closes; set spec.etcd.listeners to Split"))
	}
	return result, errors.Join(err, finishErr)
}

// roomForValues leaves half of the free quota, and of the free disk, to the cluster's own clients.
func roomForValues(ctx context.Context, handle cluster.Handle, size int) (int, error) {
	if size == 0 {
		return 0, nil
	}
	survey, err := handle.Survey(ctx)
	if err != nil {
		return 0, err
	}
	quota := survey.Template.Quota()
	free := quota
	for _, r := range survey.Observation.Reports() {
		if r != nil { // The WAL takes as much disk again.
			free = min(free, quota-r.DBSize, cmp.Or(r.DiskFree/2, free))
		}
	}
	const page = 4 << 10
	if count := int(free / 2 / int64(size+page)); count > 0 {
		return count, nil
	}
	return 0, errors.New("the quota or a disk has no room for values of that size; leave --value-size out, or make room")
}

func describeDrill(r load.Result) string {
	lease := "kept"
	if r.LeaseExpired {
		lease = "expired"
	}
	text := fmt.Sprintf(`Requests      %d in %s
Failed        %d
Slowest       %s (median %s)
Lost writes   %d
Lost events   %d
Lease         %s
`, r.Requests, r.Duration.Round(100*time.Millisecond), r.Failed, display.Milliseconds(r.Slowest), display.Milliseconds(r.Median), r.LostWrites, r.LostEvents, lease)
	if r.Large > 0 && r.Large < r.Requests {
		text += fmt.Sprintf("Only the first %d values were large, to spare the quota; a longer --pause spreads them out.\n", r.Large)
	}
	for _, message := range slices.Sorted(maps.Keys(r.Errors)) {
		text += display.Plain(fmt.Sprintf("  %d failed with: %s\n", r.Errors[message], message))
	}
	return text
}
