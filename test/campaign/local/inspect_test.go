//go:build e2e && soak

package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/campaign"
	"quorate.dev/quorate/test/local"
)

// mostDescriptors is some three times what a process at rest has.
const mostDescriptors = 200

func (s *site) inspections() []campaign.Inspection {
	return campaign.Inspector{Client: s.client, Status: s.status, Leaks: s.leaks, Drill: s.drill}.Inspections()
}

// leaks allows each member an agent and an etcd, and the cluster a writer for each of two stores and a worker that checks.
func (s *site) leaks(context.Context) error {
	var running []string
	for _, process := range s.descendants(s.PID()) {
		argv, _ := process.CmdLine()
		if open, _ := process.FileDescriptorsLen(); open > mostDescriptors {
			return fmt.Errorf("%v has %d descriptors", argv, open)
		}
		running = append(running, strings.Join(argv[:min(3, len(argv))], " "))
	}
	if members := len(s.handle.Record().Homes); len(running) > 2*members+3 {
		return fmt.Errorf("%d members have these processes: %q", members, running)
	}
	for _, m := range s.machines() {
		if err := strayDatabase(s.disk(m)); err != nil {
			return err
		}
	}
	return nil
}

// strayDatabase finds a copy of the database that is neither etcd's nor set aside, where status would show it.
func strayDatabase(disk string) error {
	return filepath.WalkDir(disk, func(path string, entry os.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case slices.Contains([]string{filepath.Join(disk, "etcd"), filepath.Join(disk, "set-aside")}, path):
			return filepath.SkipDir
		case entry.Name() == "db" || strings.HasSuffix(entry.Name(), ".db"):
			return fmt.Errorf("%s is left over", path)
		}
		return nil
	})
}

// drill has the manifest that people write: the cluster's own, with restoreFrom added.
func (s *site) drill(use func(*clientv3.Client) error) error {
	dir := s.t.TempDir()
	drill := local.NewWith(s.t, os.Getenv(programVariable), dir)
	drill.Start("-f", drill.File(fmt.Sprintf("replicas: 1\nrestoreFrom: {%s}\nbackup: {%[1]s}", s.store())))
	defer os.RemoveAll(filepath.Join(dir, "data"))
	defer drill.Stop()
	if ended := drill.Await("it serves or stalls", func(now local.Status) bool { return now.Healthy() || isStalled(now) }); !ended.Healthy() {
		return fmt.Errorf("a drill stalls: %s", ended.Conditions[0].Message)
	}
	client := drill.Client()
	defer client.Close()
	if err := use(client); err != nil {
		return err
	}
	if out, code := drill.Try("backup", "now"); code != 0 {
		return fmt.Errorf("a drill cannot back up: %s", out)
	}
	return nil
}

func isStalled(now local.Status) bool {
	return meta.IsStatusConditionTrue(now.Conditions, v1alpha1.ConditionStalled)
}
