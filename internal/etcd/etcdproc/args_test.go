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

func TestNoReleaseIsSplitThatWouldIgnoreRevocations(t *testing.T) {
	for version, splits := range map[string]bool{"3.5.31": false, "3.5.32": true, "3.6.12": false, "3.6.13": true, "3.7.0": true} {
		template := member.Template{Version: version, ClientTLS: true, SplitListeners: true, Flags: map[string]string{"client-crl-file": "revoked"}}
		if args, err := Args(Launch{Template: template}); err != nil || slices.Contains(args, "--listen-client-http-urls=unixs://http:0") != splits {
			t.Errorf("%s: %v, %v", version, args, err)
		}
	}
}

func TestAUsersFlagOverridesADefault(t *testing.T) {
	flags := map[string]string{"experimental-watch-progress-notify-interval": "1m", "grpc-keepalive-min-time": "9s"}
	args, err := Args(Launch{Template: member.Template{Version: "3.7.4", SplitListeners: true, Flags: flags}})
	if !slices.Contains(args, "--watch-progress-notify-interval=1m") || !slices.Contains(args, "--grpc-keepalive-min-time=9s") {
		t.Errorf("%v, %v", args, err)
	}
}
