package cli

import (
	"cmp"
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
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/observe"
)

const (
	// absencePatience is how long a regrown cluster is given for members that do not answer.
	absencePatience = 5 * time.Second
	// leaderPatience is how long members get to find that their leader has gone, and to fail to elect another.
	leaderPatience = 20 * time.Second
	// callOffPatience outlasts a coordinator's pass that began before the request was taken back.
	callOffPatience = 2 * time.Second
)

// seizer is a handle whose spec is kept by a majority of the members, and can be taken over without one.
type seizer interface {
	HasMajority(ctx context.Context) bool
	Seize(ctx context.Context, edit func(*v1alpha1.EtcdClusterSpec)) error
}

// restoring is a command that begins a new epoch.
type restoring struct {
	request        v1alpha1.Restore
	dryRun, cancel bool
	confirm        string
	timeout        time.Duration
}

func addRestoreFlags(cmd *cobra.Command) *restoring {
	r := &restoring{}
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false, "do it in scratch space, say what would be lost, and change nothing")
	cmd.Flags().BoolVar(&r.cancel, "cancel", false, "call off a restore or a recovery that is pending")
	cmd.Flags().StringVar(&r.confirm, "confirm", "", "the cluster's name, to show that you mean it")
	cmd.Flags().DurationVar(&r.timeout, "timeout", defaultTimeout, "how long to wait; the work goes on regardless")
	return r
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restore", Short: "Replace the cluster's data with a point from its backups", Long: `Replace the cluster's data with a point from its backups: the latest, a revision or a time.

One member first rebuilds and checks that point, while the cluster goes on serving. Then all stop,
a new epoch begins on that member, and the others join it. The old data is set aside.`}
	r, flags := addRestoreFlags(cmd), addPointFlags(cmd)
	from := cmd.Flags().String("from", "", `another store, one history of a store, or a snapshot file: a URL or a path, as the members reach it`)
	cmd.Flags().BoolVar(&r.request.Unchecked, "unchecked", false, "let --from name a bare database, which has no checksum")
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
	cmd.Flags().StringVar(&r.request.Disk, "from-disk", "", "use this database, however old: a member, or MEMBER/NAME for one that is set aside")
	return a.onCluster(cmd, r.run)
}

func (r *restoring) run(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
	c, err := handle.Get(ctx)
	if err != nil {
		return err
	}
	if r.cancel {
		return callOff(ctx, handle, c, screen)
	} else if c.Spec.Backup == nil && !r.request.Recover && r.request.URL == "" {
		return errNoBackups
	}
	r.request.ID = requestID()
	request := resolve.Restore(&c.Spec, &r.request)
	survey, start, err := prepare(ctx, handle, request)
	switch {
	case err != nil:
		return err
	case r.dryRun:
		result, err := rehearse(ctx, survey, start)
		if err == nil {
			screen.Print(display.Rehearsal(c.Name, survey.Observation, start.Task, result))
		}
		if keeper, keeps := handle.(seizer); keeps && err == nil && !keeper.HasMajority(ctx) {
			screen.Print(seizeWarning)
		}
		return err
	case r.confirm != c.Name:
		return unconfirmed(r.confirm, c.Name)
	case survey.Observation.Hold() != nil:
		return survey.Observation.Hold()
	case survey.Spec.Paused:
		return errors.New("changes are paused; run `quorate resume` first")
	case survey.Spec.Replicas == 0:
		return errors.New("the cluster is scaled to zero; give it replicas first")
	}
	if err := r.store(ctx, handle, request, screen); err != nil {
		return err
	}
	return r.follow(ctx, handle, screen)
}

func requestID() string {
	return time.Now().UTC().Format("20060102T150405Z-") + member.Random[string]()[:4]
}

func unconfirmed(given, name string) error {
	if given == "" {
		return fmt.Errorf("this can lose writes; see what it would do with --dry-run, and then do it with --confirm %s", name)
	}
	return fmt.Errorf("--confirm names %q, and this cluster is %q; nothing was changed", given, name)
}

const seizeWarning = "Most hosts do not answer, so the spec as these have it would take the place of theirs. An apply that only they had would be lost.\n"

// prepare plans the task on fresh reports. Just after a failure it waits for the members to find that out.
func prepare(ctx context.Context, handle cluster.Handle, request member.Restore) (coordinate.Survey, plan.RunTask, error) {
	for deadline := time.Now().Add(leaderPatience); ; {
		survey, err := handle.Survey(ctx)
		if err != nil {
			return survey, plan.RunTask{}, err
		}
		survey.Collect(ctx, observe.Fresh)
		start, err := plan.Staging(survey.Observation, request)
		switch late := time.Now().After(deadline); {
		case errors.Is(err, plan.ErrJustLostLeader) && late:
			return survey, start, plan.ErrHasLeader
		case late || !mayPass(err):
			return survey, start, err
		}
		survey.AwaitChange(ctx, time.Second)
	}
}

// mayPass is for refusals that rest on a leader or a member that may be gone in a moment.
func mayPass(err error) bool {
	return errors.Is(err, plan.ErrJustLostLeader) || errors.Is(err, plan.ErrHasLeader) || errors.Is(err, plan.ErrMayHaveQuorum)
}

func rehearse(ctx context.Context, survey coordinate.Survey, start plan.RunTask) (member.TaskResult, error) {
	start.Task.Kind = member.TaskRehearse
	result, err := runTask(ctx, survey, start.Name, start.Task)
	view := plan.NewView(survey.Observation)
	short := view.RoomFor(result.Bytes, start.Name)
	if short != nil && !view.Quorate() { // One voter is better than none.
		result.Notes, short = append(result.Notes, short.Error()), nil
	}
	return result, cmp.Or(err, short)
}

// store leaves the rest to the coordinator, so that the work outlives this command and any crash.
func (r *restoring) store(ctx context.Context, handle cluster.Handle, request member.Restore, screen *display.Screen) error {
	edit := func(spec *v1alpha1.EtcdClusterSpec) { spec.Restore = &r.request }
	forced, can := handle.(seizer)
	if !can || forced.HasMajority(ctx) {
		_, err := handle.Edit(ctx, edit)
		return err
	}
	// Seizing cannot be taken back, so whatever would refuse the request is tried first.
	survey, start, err := prepare(ctx, handle, request)
	if err == nil {
		_, err = rehearse(ctx, survey, start)
	}
	if err == nil {
		survey, _, err = prepare(ctx, handle, request)
	}
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	} else if plan.NewView(survey.Observation).Quorate() || forced.HasMajority(ctx) {
		_, err := handle.Edit(ctx, edit)
		return err
	}
	screen.Print(seizeWarning)
	return forced.Seize(ctx, edit)
}

// callOff takes the request out of the spec, and then says whether that came in time.
func callOff(ctx context.Context, handle cluster.Handle, c *v1alpha1.EtcdCluster, screen *display.Screen) error {
	id := c.Status.PendingRestore
	if r := c.Spec.Restore; r != nil && (c.Status.Restore == nil || c.Status.Restore.ID != r.ID) && c.Status.ObservedGeneration < c.Generation {
		id = r.ID
	}
	if id == "" {
		screen.Printf("No restore or recovery is pending.")
		return nil
	}
	_, err := handle.Edit(ctx, func(spec *v1alpha1.EtcdClusterSpec) { spec.Restore = nil })
	for deadline := time.Now().Add(callOffPatience); err == nil && time.Now().Before(deadline); {
		handle.Await(ctx, time.Until(deadline))
		c, err = handle.Get(ctx)
	}
	if err != nil {
		return err
	} else if r := c.Status.Restore; r != nil && r.ID == id && !r.Refused {
		return fmt.Errorf("it is too late: %s. Another restore undoes it", r.Message)
	}
	screen.Printf("The request %s is called off, and nothing was changed.", id)
	return nil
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
