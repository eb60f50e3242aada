package release

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// newest has, for each minor version, the last patch whose flags are known.
var newest = map[int]int{5: 36, 6: 17, 7: 4}

// everywhere are the flags that every supported release has and that Quorate does not own.
var everywhere = strings.Fields(`
	auth-token-ttl auto-compaction-mode auto-compaction-retention backend-batch-interval backend-batch-limit backend-bbolt-freelist-type
	bcrypt-cost cipher-suites client-crl-file cors election-timeout enable-grpc-gateway enable-pprof grpc-keepalive-interval
	grpc-keepalive-min-time grpc-keepalive-timeout heartbeat-interval host-whitelist initial-election-tick-advance log-level
	max-concurrent-streams max-request-bytes max-snapshots max-txn-ops max-wals metrics peer-crl-file pre-vote raft-read-timeout
	raft-write-timeout self-signed-cert-validity snapshot-count socket-reuse-address socket-reuse-port tls-max-version tls-min-version
	unsafe-no-fsync v2-deprecation`)

// ignored are flags of etcd 0.4, which every release takes and none reads.
var ignored = strings.Fields(`
	cluster-active-size cluster-remove-delay cluster-sync-interval config force max-result-buffer max-retry-attempts
	peer-election-timeout peer-heartbeat-interval retry-interval snapshot v vv`)

// Settable lists the names that a user may give a flag, for one release or another.
func Settable() []string {
	names := slices.Concat(everywhere, ignored, graduated, []string{featureGates, "enable-v2", "experimental-enable-v2v3", "max-learners"})
	for _, bare := range slices.Concat(graduated, slices.Sorted(maps.Keys(gated))) {
		names = append(names, experimental+bare)
	}
	return names
}

// Stranger is a flag or a feature gate that no supported release is known to have.
type Stranger struct {
	Name string
	// Nearest is the known name that it may be a misspelling of, if any.
	Nearest string
	// Certain is false where a patch that is newer than this program may have it.
	Certain bool
}

func (s Stranger) String() string {
	switch {
	case s.Nearest != "":
		return fmt.Sprintf("etcd has no %s; did you mean %s?", s.Name, s.Nearest)
	case s.Certain:
		return fmt.Sprintf("etcd has no %s; remove it, or see `etcd --help`", s.Name)
	}
	return fmt.Sprintf("Quorate knows of no %s; if this release lacks it, the first member to restart fails", s.Name)
}

// Strangers lists them in the order of their names.
func Strangers(flags map[string]string, version Version) (strangers []Stranger) {
	if len(flags) == 0 {
		return nil
	}
	check := func(name string, known []string) {
		if name != "" && !slices.Contains(known, name) {
			nearest := nearestTo(name, known)
			strangers = append(strangers, Stranger{name, nearest, nearest != "" || version.Patch <= newest[version.Minor]})
		}
	}
	settable := Settable()
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		check(name, settable)
	}
	gates := append(slices.Sorted(maps.Values(gated)), "SetMemberLocalAddr", "FastLeaseKeepAlive", "PriorityRequest", "AllAlpha", "AllBeta")
	for setting := range strings.SplitSeq(flags[featureGates], ",") {
		gate, _, _ := strings.Cut(setting, "=")
		check(strings.TrimSpace(gate), gates)
	}
	return strangers
}

func nearestTo(name string, known []string) string {
	if slices.Contains(known, experimental+name) {
		return experimental + name
	}
	distance := func(other string) int { return levenshtein.ComputeDistance(name, other) }
	nearest := slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	if distance(nearest) > min(2, len(name)/4) {
		return ""
	}
	return nearest
}

// LacksOurSuites reports whether cipher-suites leaves TLS 1.2 nothing that goes with Quorate's ECDSA keys.
func LacksOurSuites(flags map[string]string) bool {
	return flags["cipher-suites"] != "" && !strings.Contains(flags["cipher-suites"], "_ECDSA_")
}

// Unfit says why no member could serve with these flags. It is empty if nothing is known against them.
func Unfit(flags map[string]string, version Version) string {
	for _, stranger := range Strangers(flags, version) {
		if stranger.Certain {
			return stranger.String()
		}
	}
	if LacksOurSuites(flags) && flags["tls-max-version"] == "TLS1.2" {
		return "with tls-max-version TLS1.2, no suite in cipher-suites goes with Quorate's ECDSA keys; add TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"
	}
	return ""
}

// Shadowed lists the flags that are not used, because the same setting is also given in its later spelling.
func Shadowed(flags map[string]string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		bare, old := strings.CutPrefix(name, experimental)
		if _, twice := flags[bare]; old && (twice || gated[bare] != "" && strings.Contains(flags[featureGates], gated[bare]+"=")) {
			names = append(names, name)
		}
	}
	return names
}
