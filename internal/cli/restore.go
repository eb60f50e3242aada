package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/wire/observe"
)

// absencePatience is how long a regrown cluster is given for members that do not answer.
const absencePatience = 5 * time.Second

// seizer is a handle whose spec is kept by a majority of the members, and can be taken over without one.
type seizer interface {
	Seize(ctx context.Context, edit func(*v1alpha1.EtcdClusterSpec)) error
}

// restoring is a command that begins a new epoch.
type restoring struct {
	request v1alpha1.Restore
	dryRun  bool
	confirm string
	timeout time.Duration
}

func addRestoreFlags(cmd *cobra.Command) *restoring {
	r := &restoring{}
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "do it in scratch space, say what would be lost, and change nothing")
	cmd.Flags().StringVar(&r.confirm, "confirm", "", "the cluster's name, to show that you mean it")
	cmd.Flags().DurationVar(&r.timeout, "timeout", defaultTimeout, "how long to wait; the work goes on regardless")
	return r
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restore", Short: "Replace the cluster's data with a point from its backups", Long: `Replace the cluster's data with a point from its backups: the latest, a revision or a time.

One member first rebuilds and checks that point, while the cluster goes on serving. Then all stop,
a new epoch begins on that member, and the others join it. The old data is set aside.`}
	r, flags := addRestoreFlags(cmd), addPointFlags(cmd)
	from := cmd.Flags().String("from", "", `another store, or a file from "etcdctl snapshot save": a URL or a path, as the members reach it`)
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) (err error) {
		if r.request.RestorePoint, err = flags.point(); err != nil {
			return err
		}
		if cmd.Flags().Changed("from") {
			if r.request.URL, err = storeURL(*from); err != nil {
				return err
			}
		}
		return r.run(ctx, handle, screen)
	})
}

func (a *app) recoverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "recover", Short: "After lost quorum, regrow the cluster from the newest disk or backup", Long: `After lost quorum, regrow the cluster from the newest surviving disk, or from the backup if that is newer.

Writes that only the lost members had are gone, so try to bring those back first. It is refused while
there is quorum. Old data is set aside, and members that return stop serving it.`}
	r := addRestoreFlags(cmd)
	r.request.Recover = true
	return a.onCluster(cmd, r.run)
}

func (r *restoring) run(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
	c, err := handle.Get(ctx)
	if err != nil {
		return err
	}
	if c.Spec.Backup == nil && !r.request.Recover && r.request.URL == "" {
		return errNoBackups
	}
	survey, err := handle.Survey(ctx)
	if err != nil {
		return err
	}
	survey.Collect(ctx, observe.Fresh)
	r.request.ID = time.Now().UTC().Format("20060102T150405Z-") + member.Random[string]()[:4]
	start, err := plan.Staging(survey.Observation, resolve.Restore(&c.Spec, &r.request))
	switch {
	case err != nil:
		return err
	case r.dryRun:
		start.Task.Kind = member.TaskRehearse
		result, err := runTask(ctx, survey, start.Name, start.Task)
		if err == nil {
			screen.Print(display.Rehearsal(c.Name, survey.Observation, start.Task, result))
		}
		return err
	case r.confirm == "":
		return fmt.Errorf("this can lose writes; see what it would do with --dry-run, and then do it with --confirm %s", c.Name)
	case r.confirm != c.Name:
		return fmt.Errorf("--confirm names %q, and this cluster is %q; nothing was changed", r.confirm, c.Name)
	case survey.Observation.Hold() != nil:
		return survey.Observation.Hold()
	case survey.Spec.Paused:
		return errors.New("changes are paused; run `quorate resume` first")
	case survey.Spec.Replicas == 0:
		return errors.New("the cluster is scaled to zero; give it replicas first")
	}
	if err := r.store(ctx, handle, plan.NewView(survey.Observation).Quorate()); err != nil {
		return err
	}
	return r.follow(ctx, handle, screen)
}

// store leaves the rest to the coordinator, so that the work outlives this command and any crash.
func (r *restoring) store(ctx context.Context, handle cluster.Handle, quorate bool) error {
	edit := func(spec *v1alpha1.EtcdClusterSpec) { spec.Restore = &r.request }
	_, err := handle.Edit(ctx, edit)
	if forced, can := handle.(seizer); can && !quorate && errors.Is(err, register.ErrNoMajority) {
		return forced.Seize(ctx, edit)
	}
	return err
}

func (r *restoring) follow(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	defer screen.Live("")
	movedAt, stalledAt := time.Now(), time.Now()
	for ; ctx.Err() == nil; handle.Await(ctx, time.Second) {
		c, err := handle.Get(ctx)
		if err != nil {
			screen.Log("error", err.Error())
			continue
		}
		outcome, ready := c.Status.Restore, display.Condition(c.Status, v1alpha1.ConditionReady)
		settled := outcome != nil && outcome.ID == r.request.ID
		if !settled || !regrown(c.Status) {
			movedAt = time.Now()
		}
		if !settled || !meta.IsStatusConditionTrue(c.Status.Conditions, v1alpha1.ConditionStalled) {
			stalledAt = time.Now()
		}
		switch {
		case !settled && (c.Spec.Restore == nil || c.Spec.Restore.ID != r.request.ID):
			return errors.New("something else has changed spec.restore, which withdraws this request; if a tool keeps the spec, put the request in its copy")
		case settled && outcome.Refused:
			return fmt.Errorf("nothing was changed: %s", outcome.Message)
		case settled && meta.IsStatusConditionTrue(c.Status.Conditions, v1alpha1.ConditionReady), time.Since(movedAt) > absencePatience:
			screen.Live("")
			screen.Print("\n" + display.Status(c, time.Now()))
			return nil
		case time.Since(stalledAt) > absencePatience+stallPatience:
			return fmt.Errorf("the new epoch has begun, and is stalled: %s", ready.Message)
		case settled || ready.Reason == string(plan.ReasonRestoring):
			screen.Progress(c)
		}
	}
	return errors.New("no longer waiting; the work goes on, and `quorate status --watch` shows it")
}

// regrown reports whether every member that answers votes and serves.
func regrown(status v1alpha1.EtcdClusterStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionQuorate) && !slices.ContainsFunc(status.Members, func(m v1alpha1.MemberStatus) bool {
		return m.State != string(member.Serving) && m.State != string(member.Unreachable)
	})
}
