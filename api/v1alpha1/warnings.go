package v1alpha1

import (
	"strconv"

	"quorate.dev/quorate/internal/core/release"
)

// Warning is about something that is allowed, and unwise or in the way. It never makes a cluster unhealthy.
type Warning struct {
	// Reason is a stable token.
	Reason string `json:"reason"`
	// Message names the field, the risk and the fix.
	Message string `json:"message"`
}

// unwise lists what a spec may say and should not. A spec that was once accepted stays accepted, so a
// hazard that is found later becomes an entry here, and not a refusal. kubectl learns of it from the
// policy warnings.quorate.dev in the chart, and a test holds the two together.
var unwise = []struct {
	Warning
	applies func(*EtcdClusterSpec) bool
}{
	{
		Warning{"UnsafeNoFsync", "spec.etcd.flags[unsafe-no-fsync]: a power cut can lose acknowledged writes and corrupt members; remove the flag unless the data can be thrown away"},
		func(s *EtcdClusterSpec) bool { return s.Etcd.turnsOn("unsafe-no-fsync") },
	},
	{
		Warning{"FlagLeftOut", "spec.etcd.flags: etcd has snapshot-catchup-entries and stop-grpc-service-on-defrag from 3.5.14, and compaction-sleep-interval from 3.5.16, so members run without such a flag; raise spec.version, or remove it"},
		func(s *EtcdClusterSpec) bool {
			flags, version, err := s.flagsAndVersion()
			return err == nil && release.AwaitsPatch(flags, version)
		},
	},
}

// Warnings returns what is unwise in a spec, with or without its defaults.
func (s *EtcdClusterSpec) Warnings() (warnings []Warning) {
	for _, entry := range unwise {
		if entry.applies(s) {
			warnings = append(warnings, entry.Warning)
		}
	}
	return warnings
}

// turnsOn reads a boolean flag as etcd does.
func (e EtcdSettings) turnsOn(flag string) bool {
	for name, value := range e.Flags {
		if on, _ := strconv.ParseBool(string(value)); on && flagName(name) == flag {
			return true
		}
	}
	return false
}
