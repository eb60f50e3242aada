//go:build linux

// Package cgroup makes and removes top-level control groups, on v1 and v2.
// Kubelets that shared one would delete each other's pods.
package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const root = "/sys/fs/cgroup"

// Create makes the group /name with every controller that a kubelet uses.
func Create(name string) error {
	create := createV1
	if _, err := os.Stat(filepath.Join(root, "cgroup.controllers")); err == nil {
		create = createV2
	}
	if err := create(name); err != nil {
		return fmt.Errorf("create cgroup %s (%s must be writable): %w", name, root, err)
	}
	return nil
}

func createV1(name string) error {
	hierarchies, err := filepath.Glob(filepath.Join(root, "*", "cgroup.procs"))
	if err != nil {
		return err
	}
	for _, procs := range hierarchies {
		if err := os.MkdirAll(filepath.Join(filepath.Dir(procs), name), 0o755); err != nil {
			return err
		}
	}
	// A new cpuset is empty, and nothing can run in it.
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		all, err := os.ReadFile(filepath.Join(root, "cpuset", file))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(root, "cpuset", name, file), all, 0); err != nil {
			return err
		}
	}
	return nil
}

func createV2(name string) error {
	available, err := os.ReadFile(filepath.Join(root, "cgroup.controllers"))
	if err != nil {
		return err
	}
	for _, controller := range []string{"cpu", "cpuset", "hugetlb", "io", "memory", "pids"} {
		if !slices.Contains(strings.Fields(string(available)), controller) {
			continue
		}
		if err := os.WriteFile(filepath.Join(root, "cgroup.subtree_control"), []byte("+"+controller), 0); err != nil {
			return fmt.Errorf("delegate %s (in a container, first move its processes to a child cgroup): %w", controller, err)
		}
	}
	return os.MkdirAll(filepath.Join(root, name), 0o755)
}

// Remove deletes the groups whose names begin with prefix, and all below them.
// It fails while one still has a process.
func Remove(prefix string) error {
	for _, pattern := range []string{prefix + "*", filepath.Join("*", prefix+"*")} {
		groups, err := filepath.Glob(filepath.Join(root, pattern))
		if err != nil {
			return fmt.Errorf("list cgroups: %w", err)
		}
		for _, group := range groups {
			if err := removeTree(group); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("remove a cgroup: %w", err)
			}
		}
	}
	return nil
}

// removeTree removes directories only: a cgroup's files go with it.
func removeTree(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			if err := removeTree(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return os.Remove(dir)
}
