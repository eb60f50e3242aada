package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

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
