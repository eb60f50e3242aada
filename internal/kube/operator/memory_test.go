package operator

import "testing"

func TestMemoryIsReturnedOnceAfterEachBurst(t *testing.T) {
	var b burst
	for i, look := range []struct {
		allocated uint64
		ends      bool
		gcPercent int
	}{{10, false, 12}, {200, false, 22}, {400, false, 22}, {420, true, 12}, {440, false, 12}, {600, false, 22}, {600, true, 12}} {
		if got := b.ends(look.allocated, 100); got != look.ends || b.gcPercent(100) != look.gcPercent {
			t.Errorf("at look %d the burst ends: %t, and GOGC is %d", i, got, b.gcPercent(100))
		}
	}
}

func TestTheCollectorsMarginWidensWithTheFleet(t *testing.T) {
	for mebibytes, want := range map[uint64]int{5: 12, 100: 12, 200: 25, 320: 40, 4000: 40} {
		if got := new(burst).gcPercent(mebibytes << 20); got != want {
			t.Errorf("with a heap of %d MiB, GOGC is %d and should be %d", mebibytes, got, want)
		}
	}
}
