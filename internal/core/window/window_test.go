package window_test

import (
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/window"
)

func TestWindowOpens(t *testing.T) {
	for window, times := range map[window.Window]map[string]bool{
		"":                    {"Fri 12:00": true},
		"02:00-04:00":         {"Fri 01:59": false, "Fri 02:00": true, "Fri 03:59": true, "Fri 04:00": false},
		"23:00-1:00":          {"Fri 22:59": false, "Fri 23:00": true, "Sat 00:59": true, "Sat 01:00": false},
		"Sat,Sun 23:00-01:00": {"Sat 00:30": false, "Sat 23:30": true, "Sun 00:30": true, "Mon 00:30": true, "Mon 23:30": false},
		"Sun 06:00-06:00":     {"Sun 05:59": false, "Sun 06:00": true, "Mon 05:59": true, "Mon 06:00": false},
		"nightly":             {"Fri 02:00": false},
	} {
		seen := 0
		// The clock's own zone must not matter.
		start := time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)
		for at := start.In(time.FixedZone("", -7*3600)); at.Before(start.AddDate(0, 0, 7)); at = at.Add(time.Minute) {
			if want, listed := times[at.UTC().Format("Mon 15:04")]; listed {
				if seen++; window.Open(at) != want {
					t.Errorf("%q at %s: open is %t", window, at.UTC().Format("Mon 15:04"), !want)
				}
			}
		}
		if seen != len(times) {
			t.Errorf("%q: %d of %d times came", window, seen, len(times))
		}
	}
}

func TestBadWindowIsRefused(t *testing.T) {
	for _, window := range []window.Window{"02:00", "2-4", "24:00-01:00", "02:00-04:60", "sat 02:00-04:00", "Sat, Sun 02:00-04:00", "Sat", " 02:00-04:00", "02:00-04:00 UTC"} {
		if window.Check() == nil {
			t.Errorf("%q is accepted", window)
		}
	}
}
