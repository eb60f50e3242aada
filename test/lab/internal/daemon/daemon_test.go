//go:build linux

package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func sleeper(t *testing.T) Daemon {
	t.Helper()
	dir := t.TempDir()
	d := Daemon{PIDFile: filepath.Join(dir, "pid"), Log: filepath.Join(dir, "log")}
	if err := d.Start(t.Context(), 0, "sleep", "60"); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestKillEndsOnlyTheRecordedProcess(t *testing.T) {
	d := sleeper(t)
	pid, err := d.PID()
	if err != nil {
		t.Fatal(err)
	}

	stale := Daemon{PIDFile: filepath.Join(t.TempDir(), "pid")}
	if err := os.WriteFile(stale.PIDFile, fmt.Appendf(nil, "%d 1\n", pid), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := stale.Kill(t.Context()); err != nil || !d.Running() {
		t.Errorf("through a stale pid file: error %v, running %t; want it left alone", err, d.Running())
	}

	for range 2 {
		if err := d.Kill(t.Context()); err != nil || d.Running() {
			t.Errorf("through its own pid file: error %v, running %t; want it ended", err, d.Running())
		}
	}
}
