package etcdproc

import (
	"slices"
	"testing"

	"quorate.dev/quorate/internal/core/member"
)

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
