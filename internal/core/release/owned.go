package release

import (
	"regexp"
)

// ownership lists the flags that users may not set, and what to do instead.
var ownership = []struct{ names, fix string }{
	{`quota-backend-bytes`, "set spec.etcd.quota instead"},
	{`(peer-)?(client-)?(cert-file|key-file|cert-auth)|(peer-)?(trusted-ca-file|auto-tls)|(peer|client)-cert-allowed-.*|(experimental-)?peer-skip-client-san-verification|auth-token`,
		"remove it: certificates and tokens follow spec.tls"},
	{`name|listen-.*|advertise-.*|initial-advertise-peer-urls|initial-cluster.*|discovery.*|proxy.*|strict-reconfig-check|force-new-cluster`,
		"remove it: addresses and membership follow spec.replicas"},
	{`data-dir|wal-dir`, "remove it: a member keeps all its data in one directory"},
	{`logger|log-outputs|log-format|enable-log-rotation|log-rotation-config-json`, "remove it: the agent reads etcd's log and passes it on; log-level is yours to set"},
	{`config-file|version|help|h`, "remove it: it would make etcd ignore its other flags"},
}

var ownedPatterns = func() []*regexp.Regexp {
	patterns := make([]*regexp.Regexp, len(ownership))
	for i, owned := range ownership {
		patterns[i] = regexp.MustCompile(`^(` + owned.names + `)$`)
	}
	return patterns
}()

// Owned reports whether Quorate owns the flag, and says what to do instead of setting it.
func Owned(name string) (fix string, owned bool) {
	for i, pattern := range ownedPatterns {
		if pattern.MatchString(name) {
			return ownership[i].fix, true
		}
	}
	return "", false
}
