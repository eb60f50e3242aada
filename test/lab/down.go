//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/test/lab/internal/cgroup"
	"quorate.dev/quorate/test/lab/internal/netns"
)

// Down ends the lab's processes and removes its networks, cgroups and disks.
// It also clears a lab that is half up. What Setup installed stays.
func Down(ctx context.Context) error {
	h, err := findHome()
	if err != nil {
		return err
	}
	// The pid files stay until every process is gone, so Down can be run again.
	if err := h.killDaemons(ctx); err != nil {
		return err
	}
	namespaces, err := netns.List(h.prefix())
	errs := []error{err}
	for _, ns := range namespaces {
		errs = append(errs, ns.Delete(ctx))
	}
	errs = append(errs, h.removeCgroups(ctx))
	// With a mistyped $QUORATE_LAB, run/ could be somebody else's.
	if exists(h.run()) && !exists(h.run("pids")) {
		errs = append(errs, fmt.Errorf("%s does not look like a lab, so it was kept: check $%s", h.run(), HomeVariable))
	} else if err := os.RemoveAll(h.run()); err != nil {
		errs = append(errs, fmt.Errorf("remove the lab's files: %w", err))
	}
	return errors.Join(errs...)
}

func (h home) killDaemons(ctx context.Context) error {
	entries, err := os.ReadDir(h.run("pids"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("list the lab's processes (this needs root): %w", err)
	}
	var errs []error
	for _, entry := range entries {
		errs = append(errs, h.daemon(entry.Name()).Kill(ctx))
	}
	return errors.Join(errs...)
}

// removeCgroups retries because a cgroup stays busy for a moment after its last process ends.
func (h home) removeCgroups(ctx context.Context) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 20*time.Second, true, func(context.Context) (bool, error) {
		last = cgroup.Remove(h.prefix())
		return last == nil, nil
	})
	return errors.Join(err, last)
}
