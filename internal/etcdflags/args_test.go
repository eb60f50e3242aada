package etcdflags

import (
	"os"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/member"
)

func TestTheAdmissionPolicyRefusesEveryOwnedFlag(t *testing.T) {
	var names []string
	for _, owned := range ownership {
		names = append(names, owned.names)
	}
	pattern := `'^-*(` + strings.Join(names, "|") + `)$'`
	if policy, err := os.ReadFile("../../deploy/chart/templates/admission.yaml"); err != nil || !strings.Contains(string(policy), pattern) {
		t.Errorf("the policy lacks %s: %v", pattern, err)
	}
}

// A replacement's address may not be in DNS yet, and behind a Service it is never the source address.
func TestPeersAreTrustedByTheirCAAlone(t *testing.T) {
	for version, skip := range map[string]string{
		"3.5.36": "--experimental-peer-skip-client-san-verification=true",
		"3.6.17": "--peer-skip-client-san-verification=true",
		"3.7.4":  "--peer-skip-client-san-verification=true",
	} {
		args, err := Args(Launch{Template: member.Template{Version: version}})
		if !slices.Contains(args, skip) || !slices.Contains(args, "--peer-client-cert-auth=true") {
			t.Errorf("%s: %v, %v", version, args, err)
		}
	}
}
