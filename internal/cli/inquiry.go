package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// maxLimit is more lines than one answer holds.
const maxLimit = 5000

// keyFlag is a key or a prefix. It is never given empty, so that an unset shell variable does not mean every key.
type keyFlag member.Key

func (k *keyFlag) String() string { return member.Key(*k).String() }
func (k *keyFlag) Type() string   { return "key" }

func (k *keyFlag) Set(text string) error {
	if text == "" {
		return errors.New("it is empty")
	}
	return (*member.Key)(k).UnmarshalText([]byte(text))
}

// pointFlag is a revision or a time.
type pointFlag member.Point

func (p *pointFlag) String() string { return "" }
func (p *pointFlag) Type() string   { return "point" }

func (p *pointFlag) Set(text string) error {
	if revision, err := strconv.ParseInt(text, 10, 64); err == nil && revision > 0 {
		*p = pointFlag{Revision: revision}
	} else if at, err := time.Parse(time.RFC3339, text); err == nil {
		*p = pointFlag{Time: at}
	} else if ago, err := time.ParseDuration(text); err == nil && ago > 0 {
		*p = pointFlag{Time: time.Now().Add(-ago)}
	} else {
		return errors.New("use a revision, a time such as 2026-03-01T09:30:00Z, or how long ago, such as 90m")
	}
	return nil
}

func checkLimit(limit int) error {
	if limit < 1 || limit > maxLimit {
		return fmt.Errorf("use a --limit from 1 to %d", maxLimit)
	}
	return nil
}

// spanOf takes the key off the arguments, unless --prefix has named the span.
func spanOf(cmd *cobra.Command, args []string, inquiry *member.Inquiry) (name string, _ error) {
	switch inquiry.Span.Prefix = cmd.Flags().Changed("prefix"); {
	case inquiry.Span.Prefix && len(args) > 1:
		return "", errors.New("name a key or a --prefix, and not both")
	case inquiry.Span.Prefix:
		return optional(args), nil
	case len(args) == 0:
		return "", errors.New("name a key, or a prefix as in --prefix /registry/")
	}
	if err := (*keyFlag)(&inquiry.Span.Key).Set(args[0]); err != nil {
		return "", fmt.Errorf("the key cannot be used: %w", err)
	}
	return optional(args[1:]), nil
}

var errNoInspector = errors.New("no member answers; see `quorate status`")

// inquire gives a task to the member that clients will miss least.
func inquire(ctx context.Context, survey coordinate.Survey, task member.Task) (member.TaskResult, error) {
	seat, found := plan.NewView(survey.Observation).Inspector()
	if !found {
		return member.TaskResult{}, errNoInspector
	} else if len(seat.Report.Lacks([]member.Capability{member.Inquiries})) > 0 {
		return member.TaskResult{}, survey.Outdated("this command", []member.Capability{member.Inquiries})
	}
	return runTask(ctx, survey, seat.Name, task)
}

// flush returns once the backups have every write that has been acknowledged.
func flush(ctx context.Context, handle cluster.Handle) error {
	_, err := onWriter(ctx, handle, member.Task{Kind: member.TaskFlush, Inquiry: &member.Inquiry{}})
	return err
}

// inquireOfStore is as readStore. It works while backups fail, and then says that it may lack the last writes.
func (a *app) inquireOfStore(cmd *cobra.Command, name string, store *storeFlags, task member.Task) (result member.TaskResult, _ error) {
	ctx := cmd.Context()
	err := a.surveyUnless(cmd, name, store, func(handle cluster.Handle, survey coordinate.Survey) (err error) {
		if task.Restore.From, err = store.place(survey); err != nil {
			return err
		}
		var behind error
		if handle != nil {
			behind = flush(ctx, handle)
		}
		if _, found := plan.NewView(survey.Observation).Inspector(); found && store.secretDir == "" {
			task.Restore.From = survey.Template.Backup.Place
			result, err = inquire(ctx, survey, task)
		} else {
			result, err = performHere(ctx, job.Job{Task: ofCluster(survey, task)})
		}
		if behind != nil {
			result.Notes = append(result.Notes, fmt.Sprint("the backups may lack the latest writes: ", behind))
		}
		return err
	})
	return result, err
}
