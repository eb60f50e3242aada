package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/durable"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// RecordPath is where an agent stores its copy.
func RecordPath(dataDir string) string { return filepath.Join(dataDir, "record.json") }

type proposal struct {
	Ballot Ballot `json:"ballot"`
	// Record is nil in the first phase.
	Record *Record `json:"record,omitempty"`
	// Capabilities are the proposer's. The first release lists none.
	Capabilities []member.Capability `json:"capabilities,omitempty"`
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

// Acceptor stores one copy, and its promise to accept no older one.
type Acceptor struct {
	path     string
	onAccept func(Copy)

	mu   sync.Mutex
	held Copy
}

// OpenAcceptor starts a new life if the copy is missing, damaged, or of another cluster than the seed,
// which may be nil. The other agents then restore it.
func OpenAcceptor(path string, seed *Record, onAccept func(Copy)) (*Acceptor, error) {
	held, err := ReadCopy(path)
	if errors.Is(err, durable.ErrNewerFormat) {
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
	return &Acceptor{path: path, onAccept: onAccept, held: held}, nil
}

// Handle serves the copy, and takes proposals.
func (a *Acceptor) Handle(mux *http.ServeMux) {
	readRoute.Handle(mux, func(context.Context, agentapi.Done) (Copy, error) { return a.Copy(), nil })
	proposeRoute.Handle(mux, func(_ context.Context, p proposal) (vote, error) { return a.consider(p) })
}

// Copy is what the acceptor holds.
func (a *Acceptor) Copy() Copy {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held
}

// consider grants nothing that it has not stored.
func (a *Acceptor) consider(p proposal) (vote, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.held.Record.foreignTo(p.Record) {
		return vote{}, errors.New("this host belongs to another cluster")
	}
	if err := cmp.Or(a.held.Record.Unknown(), p.Record.Unknown()); err != nil {
		return vote{}, err
	}
	if lacking := member.Without(a.held.Record.Needs(), p.Capabilities); len(lacking) > 0 {
		return vote{}, fmt.Errorf("your release of Quorate would drop the fields that need %v from the cluster's record; use a later one", lacking)
	}
	answer := a.held.consider(p)
	if !answer.Granted {
		return answer, nil
	}
	if err := answer.Write(a.path); err != nil {
		return vote{}, err
	}
	a.held = answer.Copy
	a.onAccept(a.held)
	return answer, nil
}

// Restore writes the copy again if the disk was wiped under the agent.
func (a *Acceptor) Restore() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, err := os.Stat(a.path); !errors.Is(err, fs.ErrNotExist) || a.held.Record == nil {
		return nil
	}
	return a.held.Write(a.path)
}
