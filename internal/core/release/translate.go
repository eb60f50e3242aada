package release

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	experimental = "experimental-"
	featureGates = "feature-gates"
)

// graduated are the flags that lost their experimental prefix in 3.6.
var graduated = []string{
	"bootstrap-defrag-threshold-megabytes", "compact-hash-check-time", "compaction-batch-limit", "compaction-sleep-interval",
	"corrupt-check-time", "distributed-tracing-address", "distributed-tracing-instance-id", "distributed-tracing-sampling-rate",
	"distributed-tracing-service-name", "downgrade-check-time", "enable-distributed-tracing", "memory-mlock",
	"peer-skip-client-san-verification", "snapshot-catchup-entries", "warning-apply-duration", "warning-unary-request-duration",
	"watch-progress-notify-interval",
}

// gated are the flags that became feature gates in 3.6.
var gated = map[string]string{
	"compact-hash-check-enabled":        "CompactHashCheck",
	"enable-lease-checkpoint":           "LeaseCheckpoint",
	"enable-lease-checkpoint-persist":   "LeaseCheckpointPersist",
	"initial-corrupt-check":             "InitialCorruptCheck",
	"stop-grpc-service-on-defrag":       "StopGRPCServiceOnDefrag",
	"txn-mode-write-with-shared-buffer": "TxnModeWriteWithSharedBuffer",
}

// spans has the first and last minor version of the flags and gates that some versions lack.
var spans = map[string][2]int{
	"enable-v2": {5, 5}, "experimental-enable-v2v3": {5, 5},
	"max-learners": {6, 7}, "warning-unary-request-duration": {6, 7}, "SetMemberLocalAddr": {6, 7},
	"FastLeaseKeepAlive": {7, 7}, "PriorityRequest": {7, 7},
}

// backported has the first patch of 3.5 with each flag that came after 3.5.11.
var backported = map[string]int{
	"experimental-snapshot-catchup-entries": 14, "experimental-stop-grpc-service-on-defrag": 14, "experimental-compaction-sleep-interval": 16,
}

// Translate spells flags that were written for any supported version as the given one needs them. It
// leaves out those that have no counterpart there, and says why by their written names. Flags that it
// does not know pass through, for etcd to judge.
func Translate(written map[string]string, version Version) (flags, lacking map[string]string) {
	t := translate(written, version)
	return t.flags, t.lacking
}

// AwaitsPatch reports whether Translate leaves out a flag that a later patch has. Such a flag only tunes, and a spec
// with one has always been accepted, so it is not among those that are lacking.
func AwaitsPatch(written map[string]string, version Version) bool {
	return translate(written, version).awaitsPatch
}

func translate(written map[string]string, version Version) translation {
	t := translation{version: version, flags: map[string]string{}, gates: map[string]string{}, lacking: map[string]string{}}
	// Where one setting is spelled twice, the current spelling comes last and wins.
	for _, old := range []bool{true, false} {
		for _, name := range slices.Sorted(maps.Keys(written)) {
			if strings.HasPrefix(name, experimental) == old {
				t.add(name, written[name])
			}
		}
	}
	var gates []string
	for _, gate := range slices.Sorted(maps.Keys(t.gates)) {
		gates = append(gates, gate+"="+t.gates[gate])
	}
	if len(gates) > 0 {
		t.flags[featureGates] = strings.Join(gates, ",")
	}
	for name := range t.flags {
		if version.Before(Version{5, backported[name]}) {
			delete(t.flags, name)
			t.awaitsPatch = true
		}
	}
	return t
}

type translation struct {
	version               Version
	flags, gates, lacking map[string]string
	awaitsPatch           bool
}

func (t *translation) add(name, value string) {
	bare, old := strings.CutPrefix(name, experimental)
	switch {
	case name == featureGates:
		for setting := range strings.SplitSeq(value, ",") {
			if gate, on, _ := strings.Cut(setting, "="); strings.TrimSpace(gate) != "" {
				t.addGate(name, strings.TrimSpace(gate), strings.TrimSpace(on))
			}
		}
	case old && gated[bare] != "":
		t.addGate(name, gated[bare], value)
	case name == "enable-v2" && value == "false" && t.version.Minor > 5:
	case !t.has(name, name) || !t.has(name, bare):
	case slices.Contains(graduated, bare) && t.version.Minor == 5:
		t.flags[experimental+bare] = value
	case slices.Contains(graduated, bare):
		t.flags[bare] = value
	case old && t.version.Minor >= 7:
		t.lacking[name] = "etcd 3.7 has no experimental flags, and Quorate knows no successor of this one; remove it"
	default:
		t.flags[name] = value
	}
}

func (t *translation) addGate(written, gate, value string) {
	if !t.has(written, gate) {
		return
	}
	if t.version.Minor > 5 {
		t.gates[gate] = value
		return
	}
	for bare, successor := range gated {
		if successor == gate {
			t.flags[experimental+bare] = value
			return
		}
	}
	t.lacking[written] = fmt.Sprintf("etcd 3.5 has no counterpart of the feature gate %s; remove it", gate)
}

func (t *translation) has(written, setting string) bool {
	span, limited := spans[setting]
	switch {
	case limited && t.version.Minor < span[0]:
		t.lacking[written] = fmt.Sprintf("%s needs etcd 3.%d or later; remove it, or raise spec.version", setting, span[0])
	case limited && t.version.Minor > span[1]:
		t.lacking[written] = fmt.Sprintf("etcd 3.%d removed %s; remove it, and move any v2 data to v3 first", span[1]+1, setting)
	default:
		return true
	}
	return false
}
