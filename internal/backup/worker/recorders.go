package worker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/internal/backup/recorder"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
)

// storeRecorder has no Recorder if its store cannot be opened.
type storeRecorder struct {
	*recorder.Recorder
	name     member.StoreName
	unopened error
}

// recorders are one for each of a cluster's stores.
type recorders []storeRecorder

// do gives a task to every store. A verification must pass in each. Any other task is done once one store has done
// it, and the other has had as long again.
func (all recorders) do(ctx context.Context, task member.Task) member.TaskState {
	type answer struct {
		from int
		member.TaskState
	}
	began, answers := time.Now(), make(chan answer, len(all))
	states := make([]member.TaskState, len(all))
	for i, one := range all {
		states[i].Error = "it is slow, and goes on by itself"
		go func() {
			if one.unopened != nil {
				answers <- answer{i, member.TaskState{Error: one.unopened.Error()}}
			} else {
				answers <- answer{i, one.Do(ctx, task)}
			}
		}()
	}
	var enough <-chan time.Time
	for range all {
		select {
		case got := <-answers:
			if states[got.from] = got.TaskState; got.Error == "" && task.Kind == member.TaskFlush {
				return got.TaskState
			} else if got.Error == "" && task.Kind != member.TaskVerify {
				enough = time.After(time.Since(began) + repo.AnswerLimit)
			}
		case <-enough:
		}
	}
	return all.sum(task, states)
}

func (all recorders) sum(task member.Task, states []member.TaskState) member.TaskState {
	if len(all) == 1 {
		return states[0]
	}
	var failures []string
	for i, state := range states {
		if state.Error != "" {
			failures = append(failures, fmt.Sprintf("in the %s store: %s", all[i].name, state.Error))
		}
	}
	done := slices.IndexFunc(states, func(state member.TaskState) bool { return state.Error == "" })
	switch {
	case done < 0 || len(failures) > 0 && task.Kind == member.TaskVerify:
		return member.TaskState{Error: strings.Join(failures, "; ")}
	case len(failures) > 0:
		states[done].Notes = append(states[done].Notes, "this is not done "+failures[0])
	default:
		states[done].Notes = append(states[done].Notes, "this was done in both stores")
	}
	return states[done]
}
