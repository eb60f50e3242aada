//go:build long

package integration

import (
	"testing"

	"quorate.dev/quorate/test/local"
)

func TestLeaderMovesIntoItsZoneOnce(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "placement: {zones: [a, b, c]}")
	wanted, before, traffic := c.Status().Followers()[0], term(t, c), c.Load()
	c.Apply("placement: {zones: [a, b, c], leaderZone: " + wanted.Zone + "}")
	c.Await("the leader has moved", func(s local.Status) bool { return s.Healthy() && s.Leader == wanted.Name })
	traffic.MustBeClean()
	if after := term(t, c); after != before+1 {
		t.Errorf("the term went from %d to %d", before, after)
	}
}
