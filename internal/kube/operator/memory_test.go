package operator

import "testing"

func TestMemoryIsReturnedOnceAfterEachBurst(t *testing.T) {
	var b burst
	for i, look := range []struct {
		allocated uint64
		ends      bool
		gcPercent int
	}{{10, false, 12}, {200, false, 22}, {400, false, 22}, {420, true, 12}, {440, false, 12}, {600, false, 22}, {600, true, 12}} {
		if got := b.ends(look.allocated, 100); got != look.ends || b.gcPercent() != look.gcPercent {
			t.Errorf("at look %d the burst ends: %t, and GOGC is %d", i, got, b.gcPercent())
		}
	}
}
