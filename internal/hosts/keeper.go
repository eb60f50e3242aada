package hosts

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"quorate.dev/quorate/internal/agentapi"
	"quorate.dev/quorate/internal/disk"
)

// ErrNewerFormat is the error for a record that a later release wrote.
var ErrNewerFormat = disk.ErrNewerFormat

// RecordPath is where an agent stores its copy.
func RecordPath(dataDir string) string { return filepath.Join(dataDir, "record.json") }

type proposal struct {
	Ballot Ballot `json:"ballot"`
	// Record is nil in the first phase.
	Record *Record `json:"record,omitempty"`
}

// The routes that agents on hosts add. Each answers with the agent's copy after the call.
var (
	readRoute    = agentapi.Route[agentapi.Done, Copy]{Path: "/v1/record", Timeout: 1500 * time.Millisecond}
	proposeRoute = agentapi.Route[proposal, Copy]{Path: "/v1/record/propose", Timeout: 3 * time.Second}
)

// keeper is an acceptor of CASPaxos: it stores one copy, and its promise to accept no older one.
type keeper struct {
	path     string
	onAccept func(Ballot)

	mu   sync.Mutex
	held Copy
}

// openKeeper takes a damaged copy for none, as after a wipe. The other agents then restore it.
func openKeeper(path string, onAccept func(Ballot)) (*keeper, error) {
	held, err := ReadCopy(path)
	if errors.Is(err, ErrNewerFormat) {
		return nil, err
	}
	onAccept(held.Accepted)
	return &keeper{path: path, onAccept: onAccept, held: held}, nil
}

func (k *keeper) handle(mux *http.ServeMux) {
	readRoute.Handle(mux, func(context.Context, agentapi.Done) (Copy, error) { return k.copy(), nil })
	proposeRoute.Handle(mux, func(_ context.Context, p proposal) (Copy, error) { return k.consider(p) })
}

func (k *keeper) copy() Copy {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.held
}

// consider grants a proposal unless a later one was promised. The answer's Promised tells which.
func (k *keeper) consider(p proposal) (Copy, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if p.Ballot < k.held.Promised {
		return k.held, nil
	}
	next := k.held
	if next.Promised = p.Ballot; p.Record != nil {
		next.Accepted, next.Record = p.Ballot, p.Record
	}
	if err := next.Write(k.path); err != nil {
		return Copy{}, err
	}
	k.held = next
	k.onAccept(next.Accepted)
	return next, nil
}

// restore writes the copy again if the disk was wiped under the agent.
func (k *keeper) restore() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, err := os.Stat(k.path); !errors.Is(err, fs.ErrNotExist) || k.held.Record == nil {
		return nil
	}
	return k.held.Write(k.path)
}
