package child

import (
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAChildDoesNotYieldWithItsParent(t *testing.T) {
	policy := func(thread int) uint32 {
		attributes, err := unix.SchedGetAttr(thread, 0)
		if err != nil {
			t.Fatal(err)
		}
		return attributes.Policy
	}
	usual := policy(0)
	Yield()
	if usual == unix.SCHED_NORMAL && policy(0) != unix.SCHED_BATCH {
		t.Errorf("the parent's policy is %d", policy(0))
	}
	cmd := exec.CommandContext(t.Context(), "sleep", "600")
	exited, err := Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { <-exited })
	if got := policy(cmd.Process.Pid); got != usual {
		t.Errorf("the child's policy is %d, want %d", got, usual)
	}
}
