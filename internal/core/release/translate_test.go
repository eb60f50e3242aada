package release_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/core/release"
)

// spell joins flags, and then the names of those that are refused, each after a "!".
func spell(flags, lacking map[string]string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		words = append(words, name+"="+flags[name])
	}
	for _, name := range slices.Sorted(maps.Keys(lacking)) {
		words = append(words, "!"+name)
	}
	return strings.Join(words, " ")
}

func TestTranslate(t *testing.T) {
	for written, want := range map[string][3]string{
		"snapshot-count=5":  {"snapshot-count=5", "snapshot-count=5", "snapshot-count=5"},
		"memory-mlock=true": {"experimental-memory-mlock=true", "memory-mlock=true", "memory-mlock=true"},
		"corrupt-check-time=1h experimental-corrupt-check-time=2h": {"experimental-corrupt-check-time=1h", "corrupt-check-time=1h", "corrupt-check-time=1h"},
		"experimental-initial-corrupt-check=true":                  {"experimental-initial-corrupt-check=true", "feature-gates=InitialCorruptCheck=true", "feature-gates=InitialCorruptCheck=true"},
		"experimental-initial-corrupt-check=true feature-gates=LeaseCheckpoint=true,InitialCorruptCheck=false": {
			"experimental-enable-lease-checkpoint=true experimental-initial-corrupt-check=false",
			"feature-gates=InitialCorruptCheck=false,LeaseCheckpoint=true", "feature-gates=InitialCorruptCheck=false,LeaseCheckpoint=true",
		},
		"feature-gates=PriorityRequest=true": {"!feature-gates", "!feature-gates", "feature-gates=PriorityRequest=true"},
		"max-learners=2":                     {"!max-learners", "max-learners=2", "max-learners=2"},
		"enable-v2=true":                     {"enable-v2=true", "!enable-v2", "!enable-v2"},
		"enable-v2=false":                    {"enable-v2=false", "", ""},
		"experimental-unheard-of=1":          {"experimental-unheard-of=1", "experimental-unheard-of=1", "!experimental-unheard-of"},
	} {
		flags := map[string]string{}
		for flag := range strings.FieldsSeq(written) {
			name, value, _ := strings.Cut(flag, "=")
			flags[name] = value
		}
		for i, want := range want {
			if got := spell(release.Translate(flags, release.Version{Minor: 5 + i})); got != want {
				t.Errorf("%s for 3.%d:\ngot  %s\nwant %s", written, 5+i, got, want)
			}
		}
	}
}

func TestAFlagOfALaterPatchIsLeftOut(t *testing.T) {
	for written, first := range map[string]int{
		"snapshot-catchup-entries=9": 14, "experimental-stop-grpc-service-on-defrag=true": 14, "feature-gates=StopGRPCServiceOnDefrag=true": 14,
		"compaction-sleep-interval=1s": 16, "experimental-compaction-sleep-interval=1s": 16, "compaction-batch-limit=9": 11,
	} {
		name, value, _ := strings.Cut(written, "=")
		for _, version := range []release.Version{{Minor: 5, Patch: 11}, {Minor: 5, Patch: 13}, {Minor: 5, Patch: 14}, {Minor: 5, Patch: 15}, {Minor: 5, Patch: 16}, {Minor: 6}} {
			early := version.Before(release.Version{Minor: 5, Patch: first})
			flags, lacking := release.Translate(map[string]string{name: value}, version)
			if len(flags) == 0 != early || len(lacking) > 0 || release.AwaitsPatch(map[string]string{name: value}, version) != early {
				t.Errorf("%s for %s: %q", written, version, spell(flags, lacking))
			}
		}
	}
}

func TestPathPassesEachFloorAndEachMinor(t *testing.T) {
	for ends, want := range map[[2]string]string{
		{"3.5.31", "3.7.4"}:  "[3.5.36 3.6.17 3.7.4]",
		{"3.5.32", "3.6.1"}:  "[3.6.1]",
		{"3.6.10", "3.7.0"}:  "[3.6.17 3.7.0]",
		{"3.6.11", "v3.7.0"}: "[3.7.0]",
		{"3.7.4", "3.5.20"}:  "[3.6.17 3.5.20]",
		{"3.5.20", "3.5.11"}: "[3.5.11]",
		{"3.7.4", "3.7.4"}:   "[]",
	} {
		from, _ := release.ParseVersion(ends[0])
		to, _ := release.ParseVersion(ends[1])
		if got := fmt.Sprint(from.Path(to)); got != want {
			t.Errorf("%v: got %s, want %s", ends, got, want)
		}
	}
}

func TestUnsupportedVersionIsRefused(t *testing.T) {
	for _, text := range []string{"", "3.7", "3.4.30", "3.5.10", "3.8.0", "3.6.01", "3.6.0-rc.1", "latest", "3.6.17\n"} {
		if version, err := release.ParseVersion(text); err == nil {
			t.Errorf("%q is taken for %s", text, version)
		}
	}
}
