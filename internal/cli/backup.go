package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/backup/store"
	"quorate.dev/quorate/internal/backup/worker"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// writerPatience allows for the moment in which backups pass from one member to another.
const writerPatience = 15 * time.Second

var (
	errNoBackups = errors.New("backups are off; set spec.backup.url, or name a store with --from")
	errNoWriter  = errors.New("no member is writing backups, which takes a healthy one; see `quorate status`")
)

func (a *app) backupCommand() *cobra.Command {
	return parent("backup", "Take, list, verify or export backups",
		a.backupNowCommand(), a.backupListCommand(), a.verifyCommand(), a.exportCommand(), a.releaseCommand(), a.unfenceCommand())
}

func (a *app) backupNowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "now", Short: "Take a full snapshot, and wait until it is in the store"}
	output := addOutputFlag(cmd)
	return a.onPrimary(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		result, err := onWriter(ctx, handle, member.Task{Kind: member.TaskSnapshot})
		if errors.Is(err, errNoBackups) {
			return errors.New("backups are off; set spec.backup.url")
		}
		return output.show(screen, result, err, display.Snapshot)
	})
}

func (f format) show(screen *display.Screen, result member.TaskResult, err error, text func(member.TaskResult) string) error {
	switch {
	case err != nil:
		return err
	case f == formatJSON:
		return printJSON(screen, result)
	}
	screen.Print(text(result))
	return nil
}

// onWriter gives a task to the member that writes backups.
func onWriter(ctx context.Context, handle cluster.Handle, task member.Task) (member.TaskResult, error) {
	for deadline := time.Now().Add(writerPatience); ; {
		survey, err := handle.Survey(ctx)
		if err != nil {
			return member.TaskResult{}, err
		} else if survey.Template.Backup == nil {
			return member.TaskResult{}, errNoBackups
		}
		view := plan.NewView(survey.Observation)
		if writer, found := view.Writer(); found {
			task.Restore.From = cmp.Or(task.Restore.From, survey.Template.Backup.Place)
			result, err := runTask(ctx, survey, writer.Name, task)
			if !agentapi.IsRefusal(err) || time.Now().After(deadline) {
				return result, err
			}
		} else if !view.Quorate() || time.Now().After(deadline) {
			return member.TaskResult{}, errNoWriter
		}
		survey.AwaitChange(ctx, time.Second)
	}
}

// storeFlags name a store for this machine to read, with no cluster.
type storeFlags struct {
	from, secretDir string
	// only is one of member.StoreNames, or empty for the better of the cluster's stores.
	only string
}

func addStoreFlags(cmd *cobra.Command) *storeFlags {
	s := &storeFlags{}
	cmd.Flags().StringVar(&s.from, "from", "", "read this store, a URL or a path, from this machine; no cluster is needed")
	cmd.Flags().StringVar(&s.secretDir, "secret-dir", "", "directory on this machine with the store's credentials and age.key")
	cmd.Flags().StringVar(&s.only, "store", "", "read only the cluster's first store, or its second")
	cmd.MarkFlagsMutuallyExclusive("from", "store")
	return s
}

// narrow leaves the survey's template with the one store that was asked for.
func (s *storeFlags) narrow(survey *coordinate.Survey) error {
	stores, i := survey.Template.Backup.Stores(), slices.Index(member.StoreNames[:], member.StoreName(s.only))
	switch {
	case s.only == "" || len(stores) == 0:
	case i < 0:
		return fmt.Errorf("--store %q must be first or second", s.only)
	case i >= len(stores):
		return errors.New("the cluster has no second store; set spec.backup.second")
	default:
		survey.Template.Backup = &stores[i]
	}
	return nil
}

// place is the store as this machine reaches it: the one in --from, or else the cluster's.
func (s *storeFlags) place(survey coordinate.Survey) (member.Place, error) {
	if s.from != "" {
		url, err := storeURL(s.from)
		if _, missing := os.Stat(s.from); !strings.Contains(s.from, "://") && missing != nil {
			err = fmt.Errorf("--from: %w", missing)
		}
		return member.Place{URL: string(url), SecretDir: s.secretDir}, err
	}
	if survey.Template.Backup == nil {
		return member.Place{}, errNoBackups
	}
	place := survey.Template.Backup.Place
	if _, err := os.Stat(place.SecretDir); err != nil {
		place.SecretDir = ""
	}
	place.SecretDir = cmp.Or(s.secretDir, place.SecretDir)
	return place, nil
}

// surveyUnless gives act an empty survey, and no handle, if the command is about a store alone.
func (a *app) surveyUnless(cmd *cobra.Command, name string, store *storeFlags, act func(cluster.Handle, coordinate.Survey) error) error {
	if store.from != "" {
		return act(nil, coordinate.Survey{})
	}
	return a.run(cmd, name, nil, func(ctx context.Context, handle cluster.Handle, _ *display.Screen) error {
		survey, err := handle.Survey(ctx)
		if err = cmp.Or(err, store.narrow(&survey)); err != nil {
			return err
		}
		return act(handle, survey)
	})
}

// readStore has a member do the task, since members have the credentials. With no member to ask, or with
// a store or secrets named on the command line, this machine does it.
func (a *app) readStore(cmd *cobra.Command, name string, store *storeFlags, task member.Task) (result member.TaskResult, err error) {
	ctx := cmd.Context()
	err = a.surveyUnless(cmd, name, store, func(handle cluster.Handle, survey coordinate.Survey) (err error) {
		if task.Restore.From, err = store.place(survey); err != nil {
			return err
		}
		homes := survey.Observation.Homes
		i := slices.IndexFunc(homes, func(home plan.Home) bool { return home.Report != nil })
		if i < 0 || store.secretDir != "" {
			result, err = performHere(ctx, job.Job{Task: ofCluster(survey, task)})
			return err
		}
		if task.Restore.From = survey.Template.Backup.Place; task.Kind == member.TaskVerify && store.only == "" {
			if result, err = onWriter(ctx, handle, task); !errors.Is(err, errNoWriter) {
				return err
			}
		}
		result, err = runTask(ctx, survey, homes[i].Name, task)
		return err
	})
	return result, err
}

func performHere(ctx context.Context, work job.Job) (_ member.TaskResult, err error) {
	if work.Scratch, err = os.MkdirTemp("", "quorate-"); err != nil {
		return member.TaskResult{}, err
	}
	defer os.RemoveAll(work.Scratch)
	if slices.ContainsFunc(append(work.Task.Template.Backup.Places(), work.Task.Restore.From), func(place member.Place) bool { return store.LeftOut(place.URL) }) {
		return outcomeOf(job.Perform(ctx, work, os.Stderr))
	}
	return outcomeOf(worker.Perform(ctx, work))
}

func (a *app) backupListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [CLUSTER]", Short: "Show the store's histories, and the ranges of revisions that can be restored", Args: cobra.MaximumNArgs(1)}
	output, store := addOutputFlag(cmd), addStoreFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := a.readStore(cmd, optional(args), store, member.Task{Kind: member.TaskList})
		return output.show(display.NewScreen(cmd.OutOrStdout()), result, err, display.Ranges)
	}
	return cmd
}

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "verify [CLUSTER]", Short: "Restore into scratch space, and compare with the live cluster's hash", Args: cobra.MaximumNArgs(1)}
	output, store, flags := addOutputFlag(cmd), addStoreFlags(cmd), addPointFlags(cmd)
	all := cmd.Flags().Bool("all", false, "also check the checksum of every other object in the store")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		point, err := flags.point()
		if err != nil {
			return err
		}
		result, err := a.readStore(cmd, optional(args), store, member.Task{Kind: member.TaskVerify, All: *all, Restore: member.Restore{To: resolve.Point(point)}})
		return output.show(display.NewScreen(cmd.OutOrStdout()), result, err, display.Verified)
	}
	return cmd
}

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export FILE [CLUSTER]", Short: "Write a point as a file that `etcdutl snapshot restore` takes", Args: cobra.RangeArgs(1, 2)}
	output, store, flags := addOutputFlag(cmd), addStoreFlags(cmd), addPointFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		point, err := flags.point()
		if err != nil {
			return err
		}
		return a.surveyUnless(cmd, optional(args[1:]), store, func(_ cluster.Handle, survey coordinate.Survey) error {
			place, err := store.place(survey)
			if err != nil {
				return err
			}
			task := ofCluster(survey, member.Task{Kind: job.TaskExport, Restore: member.Restore{From: place, To: resolve.Point(point)}})
			result, err := performHere(cmd.Context(), job.Job{Task: task, Export: args[0]})
			return output.show(display.NewScreen(cmd.OutOrStdout()), result, err, func(result member.TaskResult) string { return display.Exported(result, args[0]) })
		})
	}
	return cmd
}
