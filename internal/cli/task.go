package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// runTask gives a member a task, and waits for the result.
func runTask(ctx context.Context, survey coordinate.Survey, name member.Name, task member.Task) (member.TaskResult, error) {
	task = ofCluster(survey, task)
	task.ID, task.Wait = member.Random[string](), true
	for {
		state, err := coordinate.Call(ctx, survey, name, agentapi.Task, task)
		if err != nil {
			return member.TaskResult{}, unanswered{err}
		}
		if state.Done {
			return outcomeOf(state)
		}
	}
}

// ofCluster tells a task whose it is, so that it follows that cluster's line through the store. The survey may be empty,
// and a standby goes by the primary's line.
func ofCluster(survey coordinate.Survey, task member.Task) member.Task {
	if task.Template = survey.Template; survey.Observation.Founding != nil && !survey.Observation.Founding.IsStandby() {
		task.Token, task.Epoch = survey.Observation.Founding.Token, survey.Observation.Founding.Epoch
	}
	return task
}

// unanswered is a failure of the member, and no verdict on the task.
type unanswered struct{ error }

func (u unanswered) Unwrap() error { return u.error }

func outcomeOf(state member.TaskState) (member.TaskResult, error) {
	switch state.Error {
	case "":
		return state.TaskResult, nil
	case job.Stopped:
		return state.TaskResult, unanswered{errors.New(state.Error)}
	case job.Interrupted: // Only text crosses the wire.
		return state.TaskResult, &agentapi.Refusal{Why: state.Error}
	}
	return state.TaskResult, errors.New(state.Error)
}

// pointFlags are --revision and --time.
type pointFlags struct {
	cmd      *cobra.Command
	revision int64
	time     string
	required bool
}

func addPointFlags(cmd *cobra.Command) *pointFlags {
	p := &pointFlags{cmd: cmd}
	cmd.Flags().Int64Var(&p.revision, "revision", 0, "the last revision to include (default: the latest)")
	cmd.Flags().StringVar(&p.time, "time", "", "include what the log had seen by this time, such as 2026-03-01T09:30:00Z")
	eitherFlag(cmd, "revision", "time")
	return p
}

// require is for a verb that has no use for the latest point.
func (p *pointFlags) require(revisionUsage, timeUsage string) {
	p.required = true
	p.cmd.Flag("revision").Usage, p.cmd.Flag("time").Usage = revisionUsage, timeUsage
}

// point never takes a flag that was given for "the latest": an empty shell variable must not change the meaning.
func (p *pointFlags) point() (v1alpha1.RestorePoint, error) {
	if p.cmd.Flags().Changed("revision") {
		if p.revision < 1 {
			return v1alpha1.RestorePoint{}, errors.New("--revision must be 1 or more; `quorate backup list` shows what there is")
		}
		return v1alpha1.RestorePoint{Revision: &p.revision}, nil
	}
	if p.required && !p.cmd.Flags().Changed("time") {
		return v1alpha1.RestorePoint{}, errors.New("name a --revision or a --time; `quorate history` shows when keys changed")
	}
	if _, err := time.Parse(time.RFC3339, p.time); err != nil && p.cmd.Flags().Changed("time") {
		return v1alpha1.RestorePoint{}, fmt.Errorf("--time %q must be a time with its zone, such as 2026-03-01T09:30:00Z", p.time)
	}
	return v1alpha1.RestorePoint{Time: p.time}, nil
}

// storeURL takes a URL or a path.
func storeURL(given string) (v1alpha1.StoreURL, error) {
	if !strings.Contains(given, "://") {
		path, err := filepath.Abs(given)
		if err != nil {
			return "", err
		}
		given = (&url.URL{Scheme: "file", Path: path}).String()
	}
	return v1alpha1.StoreURL(given), v1alpha1.StoreURL(given).Validate(field.NewPath("--from")).ToAggregate()
}
