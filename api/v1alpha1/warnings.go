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
	{
		Warning{"SharedWithoutAuth", "spec.auth.enabled: with auth off, each of these users can read and write the keys of all; remove the field once they have their credentials"},
		func(s *EtcdClusterSpec) bool { return len(s.Auth.Users) > 1 && !s.authEnabled() },
	},
}

// Warnings returns what is unwise in a spec, with or without its defaults.
func (s *EtcdClusterSpec) Warnings() (warnings []Warning) {
	for _, entry := range unwise {
		if entry.applies(s) {
			warnings = append(warnings, entry.Warning)
		}
	}
	return append(warnings, s.flagWarnings()...)
}

// flagWarnings rest on what etcd's releases have, which kubectl cannot know.
func (s *EtcdClusterSpec) flagWarnings() (warnings []Warning) {
	const at = "spec.etcd.flags: "
	flags, version, err := s.flagsAndVersion()
	if err != nil || len(flags) > MaxFlags {
		return nil
	}
	for _, stranger := range release.Strangers(flags, version) {
		warnings = append(warnings, Warning{"UnknownFlag", at + stranger.String()})
	}
	if release.LacksOurSuites(flags) {
		warnings = append(warnings, Warning{"NoCipherSuite", at + "no suite in cipher-suites goes with Quorate's ECDSA keys, so clients that stop at TLS 1.2 are turned away; add TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"})
	}
	for _, name := range release.Shadowed(flags) {
		warnings = append(warnings, Warning{"FlagOverridden", at + name + " is not used, since its later spelling is given too; keep one"})
	}
	compacts := s.Compaction.Enabled == nil || *s.Compaction.Enabled
	switch retention, mode := flags["auto-compaction-retention"], flags["auto-compaction-mode"]; {
	case retention == "0" && compacts:
		warnings = append(warnings, Warning{"NobodyCompacts", at + "auto-compaction-retention: 0 keeps all history until the quota is full; remove it or, if a client compacts, set spec.compaction.enabled to false"})
	case retention != "" && retention != "0" && (s.Compaction.Keep != nil || !compacts):
		warnings = append(warnings, Warning{"FlagOverridden", at + "auto-compaction-retention is used in place of spec.compaction; keep one"})
	case retention == "" && mode != "" && mode != "periodic" && compacts:
		warnings = append(warnings, Warning{"FlagOverridden", at + "auto-compaction-mode is not used, since spec.compaction sets it; add auto-compaction-retention, or remove it"})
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
