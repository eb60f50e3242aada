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
	"sync/atomic"
	"syscall"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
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
	state   lifecycle.Stored
	changed bool
	failed  atomic.Bool

	aside asideCache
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
	if errors.Is(err, ErrNewerFormat) {
		return nil, fmt.Errorf("%s: %w", d.path(stateFile), err)
	}
	state, afresh := lifecycle.Recall(d.state, err, HasData(dir), member.Random[member.DiskID]())
	if !afresh {
		d.state = state
		return d, nil
	}
	if err := d.SetAside(); err != nil {
		return nil, err
	}
	d.Put(state)
	return d, d.Save()
}

// Database is the file that holds etcd's keys.
func (d *Disk) Database() string { return d.path(etcdDir, "member", "snap", "db") }

func (d *Disk) path(names ...string) string {
	return filepath.Join(append([]string{d.dir}, names...)...)
}

// EtcdDir is etcd's own data directory.
func (d *Disk) EtcdDir() string { return d.path(etcdDir) }

// State returns the current state. What it points to must not be changed.
func (d *Disk) State() lifecycle.Stored {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.state
}

// Put changes the state in memory. Save writes it.
func (d *Disk) Put(state lifecycle.Stored) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.state, d.changed = state, true
}

// Unsaved reports whether the last attempt to write the state failed.
func (d *Disk) Unsaved() bool { return d.failed.Load() }

// Save writes the state, unless the file has it already.
func (d *Disk) Save() error {
	d.writing.Lock()
	defer d.writing.Unlock()
	d.mu.Lock()
	state, changed := d.state, d.changed
	d.changed = false
	d.mu.Unlock()
	if !changed && !d.Unsaved() {
		return nil
	}
	data, err := json.MarshalIndent(state, "", "  ")
	if err == nil {
		err = durable.WriteFile(d.path(stateFile), data)
	}
	if d.failed.Store(err != nil); err != nil {
		return fmt.Errorf("store the agent's state: %w", err)
	}
	return nil
}

// HasData reports whether a member's data directory holds a WAL. One that cannot be read may.
func HasData(dir string) bool {
	found, err := holds(filepath.Join(dir, etcdDir, "member", "wal"), func(name string) bool { return strings.HasSuffix(name, ".wal") })
	return found || err != nil && !errors.Is(err, fs.ErrNotExist)
}

// Look says what the disk holds now.
func (d *Disk) Look() lifecycle.Looked {
	look := lifecycle.Looked{At: time.Now(), HasWAL: HasData(d.dir), Unsaved: d.Unsaved(), Free: d.Free()}
	_, err := os.Stat(d.path(stateFile))
	if look.HasWAL && d.State().Former != nil {
		look.Returned = d.found()
	}
	look.StateLost = errors.Is(err, fs.ErrNotExist)
	return look
}

func (d *Disk) found() lifecycle.Found {
	found := lifecycle.Found{Bytes: sizeOf(d.EtcdDir())}
	wals, _ := filepath.Glob(d.path(etcdDir, "member", "wal", "*.wal"))
	if _, whole := dbfile.Whole(d.Database()); whole && len(wals) > 0 {
		found.ID, found.ClusterID = dbfile.Owner(wals[0])
	}
	return found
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
