package hosts

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/durable"
	"quorate.dev/quorate/internal/wire/agentapi"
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

// vote is the answer to a proposal, with the agent's copy after it.
type vote struct {
	Copy
	Granted bool `json:"granted"`
}

// The routes that agents on hosts add.
var (
	readRoute    = agentapi.Route[agentapi.Done, Copy]{Path: "/v1/record", Timeout: 1500 * time.Millisecond}
	proposeRoute = agentapi.Route[proposal, vote]{Path: "/v1/record/propose", Timeout: 3 * time.Second}
)

// consider is the acceptor of CASPaxos. A ballot is promised once, so two proposers never share one.
func (c Copy) consider(p proposal) vote {
	if p.Ballot < c.Promised || p.Ballot == c.Promised && p.Record == nil {
		return vote{Copy: c}
	}
	if c.Promised = p.Ballot; p.Record != nil {
		c.Accepted, c.Record = p.Ballot, p.Record
	}
	return vote{Copy: c, Granted: true}
}

// keeper stores one copy, and its promise to accept no older one.
type keeper struct {
	path     string
	onAccept func(Copy)

	mu   sync.Mutex
	held Copy
}

// openKeeper starts a new life if the copy is missing, damaged, or of another cluster than the seed,
// which may be nil. The other agents then restore it.
func openKeeper(path string, seed *Record, onAccept func(Copy)) (*keeper, error) {
	held, err := ReadCopy(path)
	if errors.Is(err, ErrNewerFormat) {
		return nil, err
	}
	if seed.foreignTo(held.Record) {
		if err := durable.Rename(path, fmt.Sprintf("%s.foreign-%d", path, held.Accepted)); err != nil {
			return nil, fmt.Errorf("set another cluster's record aside: %w", err)
		}
		held = Copy{}
	}
	if held.Life == "" {
		held.Life = member.Random[Life]()
	}
	onAccept(held)
	return &keeper{path: path, onAccept: onAccept, held: held}, nil
}

func (k *keeper) handle(mux *http.ServeMux) {
	readRoute.Handle(mux, func(context.Context, agentapi.Done) (Copy, error) { return k.copy(), nil })
	proposeRoute.Handle(mux, func(_ context.Context, p proposal) (vote, error) { return k.consider(p) })
}

func (k *keeper) copy() Copy {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.held
}

// consider grants nothing that it has not stored.
func (k *keeper) consider(p proposal) (vote, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.held.Record.foreignTo(p.Record) {
		return vote{}, errors.New("this host belongs to another cluster")
	}
	answer := k.held.consider(p)
	if !answer.Granted {
		return answer, nil
	}
	if err := answer.Write(k.path); err != nil {
		return vote{}, err
	}
	k.held = answer.Copy
	k.onAccept(k.held)
	return answer, nil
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
