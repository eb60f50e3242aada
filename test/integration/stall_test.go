//go:build long

package integration

import (
	"testing"

	"quorate.dev/quorate/test/local"
)

// Only the coordinator knows how long a member has been down, and it gives this one two minutes.
func TestAStallThatTakesTimeFailsTheWait(t *testing.T) {
	t.Parallel()
	const spec, stall = "etcd: {flags: {tls-min-version: TLS1.3}}", "has not found its peers since it was updated"
	c := local.Up(t, spec)
	// The first member to be updated shares no version of TLS with the others.
	apply := c.Command(t.Context(), "apply", "--wait", "--timeout=5m", "-f", c.File("etcd: {flags: {tls-max-version: TLS1.2}}"))
	out, err := apply.CombinedOutput()
	if err == nil {
		t.Fatalf("the rollout finished:\n%s", out)
	}
	local.Says(t, string(out), "stalled: ", stall)
	c.Refused([]string{"status"}, "Stalled", stall)
	c.Apply(spec)
}
