package operator

import "testing"

func TestMemoryIsReturnedOnceAfterEachBurst(t *testing.T) {
	var b burst
	for i, look := range []struct {
		allocated uint64
		ends      bool
	}{{10, false}, {200, false}, {400, false}, {420, true}, {440, false}, {600, false}, {600, true}} {
		if got := b.ends(look.allocated, 100); got != look.ends {
			t.Errorf("at look %d the burst ends: %t", i, got)
		}
	}
}
