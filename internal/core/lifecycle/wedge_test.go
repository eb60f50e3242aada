package lifecycle

import (
	"testing"
	"time"
)

func TestOnlyAnEtcdThatDoesNoWorkIsWedged(t *testing.T) {
	for name, c := range map[string]struct {
		step, cpu time.Duration
		read      uint64
		want      int // checks until it is killed
	}{
		"frozen":                  {step: time.Second, want: 20},
		"only heartbeats":         {step: time.Second, cpu: 10 * time.Millisecond, want: 20},
		"computing":               {step: time.Second, cpu: 500 * time.Millisecond, want: 900},
		"reading a slow disk":     {step: time.Second, read: 4096, want: 900},
		"on a machine that slept": {step: time.Hour, want: 10},
	} {
		var (
			w      wedgeDetector
			effort Effort
			checks int
		)
		for now := time.Unix(1, 0); !w.observe(now, effort) && checks < 2000; now = now.Add(c.step) {
			checks, effort.CPU, effort.ReadBytes = checks+1, effort.CPU+c.cpu, effort.ReadBytes+c.read
		}
		if checks != c.want {
			t.Errorf("%s: killed after %d checks, want %d", name, checks, c.want)
		}
	}
}
