package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/core/plan"
)

const (
	defaultTimeout = 30 * time.Minute
	// stallPatience lets a stall that passes by itself, such as a pod between two nodes, do so.
	stallPatience = 3 * time.Second
)

// waiting is the flags of a command that can wait for its change.
type waiting struct {
	wait    bool
	timeout time.Duration
}

func addWaitFlags(cmd *cobra.Command) *waiting {
	w := &waiting{}
	cmd.Flags().BoolVar(&w.wait, "wait", false, "show progress until the change is complete, and fail if it stalls")
	cmd.Flags().DurationVar(&w.timeout, "timeout", defaultTimeout, "how long to wait; the change goes on regardless")
	return w
}

func (w *waiting) follow(ctx context.Context, handle cluster.Handle, screen *display.Screen, generation int64) error {
	_, err := w.settled(ctx, handle, screen, generation)
	return err
}

// followFile also fails if the cluster has settled on another spec than the file's.
func (w *waiting) followFile(ctx context.Context, handle cluster.Handle, screen *display.Screen, generation int64, file *v1alpha1.EtcdCluster) error {
	c, err := w.settled(ctx, handle, screen, generation)
	if err != nil || c == nil || c.Generation == generation {
		return err
	}
	preview, err := handle.Preview(ctx, file)
	if err != nil {
		return fmt.Errorf("another change, generation %d, came after this one, and the file cannot be compared with it: %w", c.Generation, err)
	}
	if lost := display.Changes(c, preview.Proposed.Spec); len(lost) > 0 {
		screen.Print("\nApplying the file again would change:\n  " + strings.Join(lost, "\n  ") + "\n")
		return fmt.Errorf("another change, generation %d, has overwritten this one; find out whose it is before you apply again", c.Generation)
	}
	return nil
}

// settled returns no cluster unless the user asked to wait.
func (w *waiting) settled(ctx context.Context, handle cluster.Handle, screen *display.Screen, generation int64) (*v1alpha1.EtcdCluster, error) {
	if !w.wait {
		return nil, nil
	}
	c, err := awaitSettled(ctx, handle, screen, w.timeout, func(c *v1alpha1.EtcdCluster) bool { return c.Status.ObservedGeneration >= generation })
	if err == nil {
		screen.Print("\n" + display.Status(c, time.Now()))
	}
	return c, err
}

// awaitSettled shows progress until the cluster has seen a change and matches its spec.
func awaitSettled(ctx context.Context, handle cluster.Handle, screen *display.Screen, timeout time.Duration, seen func(*v1alpha1.EtcdCluster) bool) (*v1alpha1.EtcdCluster, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer screen.Live("")
	last, watch := "nothing has been observed", stallWatch{movedAt: time.Now()}
	for ; ctx.Err() == nil; handle.Await(ctx, time.Second) {
		c, err := handle.Get(ctx)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			last = err.Error()
			screen.Log("error", last)
			continue
		}
		if !seen(c) {
			last, watch.movedAt = "the change has not been taken up yet", time.Now()
			continue
		}
		ready := display.Condition(c.Status, v1alpha1.ConditionReady)
		if last = ready.Message; ready.Status == metav1.ConditionTrue {
			return c, nil
		}
		if err := watch.check(c); err != nil {
			return c, err
		}
		screen.Progress(c)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("not complete after %s, and still in progress: %s", timeout, last)
	}
	return nil, errors.New("interrupted; the change goes on, and `quorate pause` stops it")
}

// stallWatch ends a wait that only a person can end.
type stallWatch struct{ movedAt time.Time }

func (w *stallWatch) check(c *v1alpha1.EtcdCluster) error {
	switch ready := display.Condition(c.Status, v1alpha1.ConditionReady); {
	case ready.Reason == string(plan.ReasonPaused):
		return errors.New(ready.Message)
	case display.Condition(c.Status, v1alpha1.ConditionStalled).Status != metav1.ConditionTrue:
		w.movedAt = time.Now()
	case time.Since(w.movedAt) > stallPatience:
		return fmt.Errorf("stalled: %s", ready.Message)
	}
	return nil
}
