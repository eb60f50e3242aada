package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
	"quorate.dev/quorate/internal/sys/durable"
)

// SetAside moves whatever etcd has here out of the way. etcd must not be running.
func (d *Disk) SetAside() error {
	if err := d.moveEtcdDir(); err != nil {
		return fmt.Errorf("set the old data aside: %w", err)
	}
	return nil
}

func (d *Disk) moveEtcdDir() error {
	if _, err := os.Stat(d.EtcdDir()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := os.MkdirAll(d.path(setAsideDir), 0o700); err != nil {
		return err
	}
	prefix, state := time.Now().UTC().Format("20060102T150405Z-"), d.State()
	if self, listed := state.Members.Find(state.ID); listed && self.Learner {
		prefix += learnerMark
		d.dropLearnersCopies()
	}
	target, err := os.MkdirTemp(d.path(setAsideDir), prefix)
	if err != nil {
		return err
	}
	defer d.aside.forget()
	if state.Grant != nil {
		_ = durable.WriteFile(filepath.Join(target, tokenFile), []byte(state.Grant.Token)) // A full disk must not keep the data in the way.
	}
	return durable.Rename(d.EtcdDir(), filepath.Join(target, etcdDir))
}

// dropLearnersCopies keeps a learner that fails again and again from filling the disk. It had only what
// the voters have.
func (d *Disk) dropLearnersCopies() {
	entries, _ := os.ReadDir(d.path(setAsideDir))
	for _, entry := range entries {
		if strings.Contains(entry.Name(), "Z-"+learnerMark) {
			_ = os.RemoveAll(d.path(setAsideDir, entry.Name())) // The next learner's turn tries again.
		}
	}
}

const (
	// tokenFile says whose data is beside it.
	tokenFile = "token"
	// asideLife is how soon a report shows what a person has deleted by hand.
	asideLife = 30 * time.Second
)

// asideCache spares each report a walk of the disk.
type asideCache struct {
	sync.Mutex
	at     time.Time
	newest []member.SetAside
	bytes  int64
}

func (c *asideCache) forget() {
	c.Lock()
	defer c.Unlock()
	c.at = time.Time{}
}

// SetAsides returns the newest of what has been set aside, and the size of all.
func (d *Disk) SetAsides() ([]member.SetAside, int64) {
	c := &d.aside
	c.Lock()
	defer c.Unlock()
	if time.Since(c.at) < asideLife {
		return c.newest, c.bytes
	}
	c.at, c.newest, c.bytes = time.Now(), nil, 0
	entries, _ := os.ReadDir(d.path(setAsideDir))
	for _, entry := range slices.Backward(entries) {
		data := member.SetAside{Name: entry.Name(), Bytes: sizeOf(d.path(setAsideDir, entry.Name()))}
		if c.bytes += data.Bytes; len(c.newest) < member.MaxSetAsides {
			database, token, _ := d.SetAsideDatabase(data.Name)
			data.Revision, _, _ = dbfile.File(database)
			data.Token = token
			c.newest = append(c.newest, data)
		}
	}
	return c.newest, c.bytes
}

func (d *Disk) setAsideDir(name string) (string, error) {
	if found, _ := holds(d.path(setAsideDir), func(entry string) bool { return entry == name }); !found {
		return "", fmt.Errorf("nothing named %q is set aside here", name)
	}
	return d.path(setAsideDir, name), nil
}

// SetAsideDatabase returns the file that holds the keys of data that was set aside, and whose they were.
func (d *Disk) SetAsideDatabase(name string) (string, member.Token, error) {
	dir, err := d.setAsideDir(name)
	if err != nil {
		return "", "", err
	}
	token, _ := durable.ReadFile(filepath.Join(dir, tokenFile), MaxStateSize)
	return filepath.Join(dir, etcdDir, "member", "snap", "db"), member.Token(token), nil
}

// DeleteSetAside deletes data that was set aside.
func (d *Disk) DeleteSetAside(name string) error {
	dir, err := d.setAsideDir(name)
	if err != nil {
		return err
	}
	defer d.aside.forget()
	return os.RemoveAll(dir)
}

func sizeOf(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
