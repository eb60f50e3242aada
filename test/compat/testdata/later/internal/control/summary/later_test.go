package summary

import (
	"strings"
	"testing"
)

// On Kubernetes a spec with needs is stored at once, so status has to say who holds it back.
func TestLaterStatus(t *testing.T) {
	s := healthy()
	s.Observation.Homes[1].Report.Capabilities, s.Observation.Homes[2].Report.Capabilities = nil, nil
	if warnings := statusOf(s, noon).Warnings; len(warnings) > 0 {
		t.Errorf("with nothing held back: %v", warnings)
	}
	s.Template.Later = true
	warnings := statusOf(s, noon).Warnings
	if len(warnings) != 1 || warnings[0].Reason != "AgentsOutdated" || !strings.Contains(warnings[0].Message, "on main-1, main-2.") {
		t.Errorf("got %v", warnings)
	}
}
