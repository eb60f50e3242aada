// Package disk is a member's data directory: etcd's files, the agent's state, and data set aside.
package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/durable"
)

const (
	stateFile   = "state.json"
	etcdDir     = "etcd"
	setAsideDir = "set-aside"
	learnerMark = "learner-"
)

// Disk is safe for concurrent use. Reading its state never waits for a write to reach the disk.
type Disk struct {
	dir     string
	writing sync.Mutex

	mu      sync.Mutex
	state   State
	unsaved bool
}

// Open reads the directory's state. A directory with none gets a new disk ID.
func Open(dir string) (*Disk, error) {
	d := &Disk{dir: dir}
	data, err := durable.ReadFile(d.path(stateFile), MaxStateSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, durable.ErrTooLarge) {
		return nil, fmt.Errorf("open the data directory: %w", err)
	}
	if err == nil {
		d.state, err = ParseState(data)
	}
	if err == nil && d.state.Grant == nil && d.state.Damage == nil && d.HasData() {
		err = errors.New("it holds no grant")
	}
	switch {
	case errors.Is(err, ErrNewerFormat):
		return nil, fmt.Errorf("%s: %w", d.path(stateFile), err)
	case err == nil && !d.Wiped():
		return d, nil
	case !d.HasData():
		return d, d.SetAside()
	}
	// Whose data this is cannot be told, so it is kept and never started.
	damage := &Damage{Fault: member.Corrupt, Detail: fmt.Sprintf("the disk holds etcd data, but %s is of no use: %v", stateFile, err)}
	d.state = State{Format: Format, Disk: member.Random[member.DiskID](), Damage: damage}
	return d, nil
}

func (d *Disk) path(names ...string) string {
	return filepath.Join(append([]string{d.dir}, names...)...)
}

// EtcdDir is etcd's own data directory.
func (d *Disk) EtcdDir() string { return d.path(etcdDir) }

// State returns the current state. What it points to must not be changed.
func (d *Disk) State() State {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.state
}

// Update changes the state. If it cannot be written, it holds in memory until Save succeeds.
func (d *Disk) Update(change func(*State)) error {
	d.mu.Lock()
	change(&d.state)
	d.unsaved = true
	d.mu.Unlock()
	return d.Save()
}

// Save writes the state, unless the file has it already.
func (d *Disk) Save() error {
	d.writing.Lock()
	defer d.writing.Unlock()
	d.mu.Lock()
	state, unsaved := d.state, d.unsaved
	d.unsaved = false
	d.mu.Unlock()
	if !unsaved {
		return nil
	}
	data, err := json.MarshalIndent(state, "", "  ")
	if err == nil {
		err = durable.WriteFile(d.path(stateFile), data)
	}
	if err != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.unsaved = true
		return fmt.Errorf("store the agent's state: %w", err)
	}
	return nil
}

// HasData reports whether etcd has a WAL here. A directory that cannot be read may hold one.
func (d *Disk) HasData() bool { return HasData(d.dir) }

// HasData reports whether a member's data directory holds a WAL.
func HasData(dir string) bool {
	found, err := holds(filepath.Join(dir, etcdDir, "member", "wal"), func(name string) bool { return strings.HasSuffix(name, ".wal") })
	return found || err != nil && !errors.Is(err, fs.ErrNotExist)
}

// Wiped reports whether the WAL that was here is gone.
func (d *Disk) Wiped() bool { return d.State().Spent && !d.HasData() }

// StateLost reports whether the state file is gone.
func (d *Disk) StateLost() bool {
	_, err := os.Stat(d.path(stateFile))
	return errors.Is(err, fs.ErrNotExist)
}

// Defragmenting reports whether etcd is writing a new copy of its database.
func (d *Disk) Defragmenting() bool {
	found, _ := holds(d.path(etcdDir, "member", "snap"), func(name string) bool { return strings.HasPrefix(name, "db.tmp") })
	return found
}

// Free is how many more bytes the disk takes, or zero if that cannot be told.
func (d *Disk) Free() int64 {
	var stat syscall.Statfs_t
	if syscall.Statfs(d.dir, &stat) != nil {
		return 0
	}
	return int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // The types differ between systems.
}

func holds(dir string, match func(name string) bool) (bool, error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if match(entry.Name()) {
			return true, nil
		}
	}
	return false, err
}
