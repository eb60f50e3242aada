//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// DumpLogs copies into dir the logs of every component and of every pod that
// still exists, with a listing of objects and events. It saves what it can
// even when a node or the API server is down.
func (l *Lab) DumpLogs(ctx context.Context, dir string) error {
	errs := []error{copyLogs(l.home.run("logs"), dir)}
	for _, h := range l.nodeHosts() {
		errs = append(errs, copyLogs(l.home.run(h.name, "log", "pods"), filepath.Join(dir, "pods", h.name)))
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for file, args := range map[string][]string{
		"objects.txt": {"nodes,pods,statefulsets,deployments,services,endpointslices,pvc,pv,pdb", "--output=wide"},
		"events.txt":  {"events", "--sort-by=.metadata.creationTimestamp"},
	} {
		cmd, err := l.Command(ctx, Client, append([]string{"kubectl", "get", "--all-namespaces"}, args...)...)
		if err != nil {
			return err
		}
		out, err := cmd.CombinedOutput()
		if err != nil {
			out = fmt.Appendf(out, "kubectl: %v\n", err)
		}
		errs = append(errs, writeFile(filepath.Join(dir, file), out))
	}
	return errors.Join(errs...)
}

func copyLogs(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && entry.Type().IsRegular() {
			if data, err = os.ReadFile(path); err == nil {
				err = writeFile(filepath.Join(to, path[len(from):]), data)
			}
		}
		// A pod may be deleted while its logs are being copied.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("copy logs: %w", err)
		}
		return nil
	})
}
