package release

import (
	"os"
	"strings"
	"testing"
)

func TestTheAdmissionPolicyRefusesEveryOwnedFlag(t *testing.T) {
	var names []string
	for _, owned := range ownership[1:] { // The first is the quota, which a spec moves to its field.
		names = append(names, owned.names)
	}
	pattern := `'^-*(` + strings.Join(names, "|") + `)$'`
	if policy, err := os.ReadFile("../../../deploy/chart/templates/admission.yaml"); err != nil || !strings.Contains(string(policy), pattern) {
		t.Errorf("the policy lacks %s: %v", pattern, err)
	}
}
