//go:build (e2e || bench) && linux

package backup

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/prometheus/procfs"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/test/local"
)

func noise(seed, size int) string {
	value := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(value)
	return string(value)
}

// workerOf finds the process that writes the cluster's backups.
func workerOf(t *testing.T, s local.Status) procfs.Proc {
	t.Helper()
	for _, process := range must(procfs.AllProcs())(t) {
		if stat, err := process.Stat(); err == nil && stat.PPID == s.Member(s.Backup.Member).AgentPID {
			if args, _ := process.CmdLine(); slices.Contains(args, job.Verb) {
				return process
			}
		}
	}
	t.Fatal("there is no worker")
	return procfs.Proc{}
}

// peakMiB is the most that a process has had resident, its program's pages included.
func peakMiB(t *testing.T, process procfs.Proc) uint64 {
	status := must(process.NewStatus())(t)
	t.Logf("the worker has %d MiB of its program resident", status.RssFile>>20)
	return status.VmHWM >> 20
}
