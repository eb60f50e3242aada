package hostdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// Evidence implements cluster.Handle. The coordinator's steps are in the log of whichever member led.
func (h *Handle) Evidence(ctx context.Context) (files cluster.Evidence, missing error) {
	files = cluster.Evidence{}
	if !h.Record().Dedicated {
		entries, err := os.ReadDir(h.dir.Path("logs"))
		for _, entry := range entries {
			files["logs/"+entry.Name()], missing = tail(h.dir.Path("logs", entry.Name()), missing)
		}
		return files, errors.Join(missing, err)
	}
	survey, missing := h.Survey(ctx)
	for name, agent := range survey.Agents {
		if log, err := agentapi.Log.Call(ctx, agent, agentapi.Done{}); err != nil {
			missing = errors.Join(missing, fmt.Errorf("the log of %s, which `journalctl -u quorate-agent` shows there: %w", name, err))
		} else {
			files["logs/"+string(name)+".log"] = log
		}
	}
	return files, missing
}

func tail(path string, earlier error) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Join(earlier, err)
	}
	defer file.Close()
	_, _ = file.Seek(-cluster.MaxLog, io.SeekEnd) // A shorter file is read from its start.
	data, err := io.ReadAll(io.LimitReader(file, cluster.MaxLog))
	return data, errors.Join(earlier, err)
}
