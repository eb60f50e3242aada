//go:build e2e && linux

package backup

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/sys/child"
	"quorate.dev/quorate/test/local"
)

func TestNoRecoveryRunsBesideASlowLeader(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	before := c.Status()
	traffic := c.LoadThrough(c.Client(), load.Options{Writers: 16, Pause: 10 * time.Millisecond})
	slow := exec.CommandContext(t.Context(), "strace", "-f", "-o", os.DevNull, "-e", "trace=fdatasync", "-e", "inject=fdatasync:delay_enter=800000",
		"-p", fmt.Sprint(before.Member(before.Leader).EtcdPID))
	exited := must(child.Start(slow))(t)
	c.Await("the members' checks time out", func(s local.Status) bool { return s.ReadyReplicas < 2 })
	refusal := regexp.MustCompile("has quorum|has a leader")
	for range 5 {
		if out, code := c.Try("recover", "--confirm", "main"); code == 0 || !refusal.MatchString(out) {
			t.Errorf("exit code %d:\n%s", code, out)
		}
	}
	check(t, slow.Process.Signal(syscall.SIGTERM))
	<-exited
	if after := c.AwaitHealthy(); after.Epoch != 0 {
		t.Errorf("afterwards: %+v", after)
	}
	traffic.Finish()
}
