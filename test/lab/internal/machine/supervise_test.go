//go:build linux

package machine

import (
	"syscall"
	"testing"
	"time"
)

func TestOnlyRepeatedFailedStartsStopAMachine(t *testing.T) {
	const exited, killed = syscall.WaitStatus(1 << 8), syscall.WaitStatus(syscall.SIGKILL)
	for name, c := range map[string]struct {
		status syscall.WaitStatus
		lived  time.Duration
		stops  bool
	}{
		"exits at once":  {exited, time.Second, true},
		"exits later":    {exited, time.Minute, false},
		"killed at once": {killed, time.Second, false},
	} {
		u := unit{Service: Service{Argv: []string{"kubelet"}}}
		for end := 1; end <= maxFailedStarts; end++ {
			err := u.recordEnd(c.status, u.started.Add(c.lived))
			if want := c.stops && end == maxFailedStarts; (err != nil) != want {
				t.Errorf("%s, end %d: got %v, want an error: %t", name, end, err, want)
			}
		}
	}
}
