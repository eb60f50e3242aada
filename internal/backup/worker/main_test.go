package worker_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"gocloud.dev/blob"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/backup/store"
	"quorate.dev/quorate/internal/backup/worker"
	"quorate.dev/quorate/internal/core/member"
)

// TestMain makes this program a worker too, with a cloud whose library prints.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == job.Verb {
		store.Clouds["noisy"] = store.Cloud{Open: func(context.Context, *url.URL) (*blob.Bucket, error) {
			fmt.Print("Warning")
			return nil, errors.New("the cause")
		}}
		os.Exit(worker.Main())
	}
	m.Run()
}

func TestWhatALibraryPrintsGoesToTheLog(t *testing.T) {
	task := member.Task{Kind: member.TaskList, Restore: member.Restore{From: member.Place{URL: "noisy://bucket"}}}
	input, err := json.Marshal(job.Job{Protocol: job.Protocol, Task: task})
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), os.Args[0], job.Verb)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &log
	output, err := cmd.Output()
	var message job.Message
	if err != nil || json.Unmarshal(output, &message) != nil || !strings.Contains(message.State.Error, "the cause") || !strings.Contains(log.String(), "Warning") {
		t.Errorf("%v; it answered %s, and logged %q", err, output, log.String())
	}
}
