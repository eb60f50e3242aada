//go:build long

package release_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/core/release"
	"quorate.dev/quorate/test/etcdbuild"
)

var (
	flagInHelp = regexp.MustCompile(`(?m)^\s+--([a-z0-9-]+)`)
	gateInHelp = regexp.MustCompile(`([A-Z]\w+)=true\|false`)
	unknown    = regexp.MustCompile(`flag provided but not defined.*|unrecognized feature gate.*`)
)

// Each flag and gate that a pinned release documents, and that a user may set, is written for every release.
func TestEveryFlagIsTranslatedOrRefused(t *testing.T) {
	binaries, settings := map[string]string{}, map[[2]string]bool{}
	for _, version := range []string{etcdbuild.V35, etcdbuild.V36, etcdbuild.V37} {
		binary, err := etcdbuild.Etcd(t.Context(), version)
		if err != nil {
			t.Fatal(err)
		}
		binaries[version] = binary
		help, _ := exec.CommandContext(t.Context(), binary, "--help").CombinedOutput()
		flags, gates := flagInHelp.FindAllStringSubmatch(string(help), -1), gateInHelp.FindAllStringSubmatch(string(help), -1)
		if len(flags) < 80 || len(gates) == 0 && version != etcdbuild.V35 {
			t.Fatalf("the help of %s has %d flags and %d gates", version, len(flags), len(gates))
		}
		for _, flag := range flags {
			if _, owned := release.Owned(flag[1]); !owned && flag[1] != "feature-gates" {
				settings[[2]string{flag[1], "1"}] = true
			}
		}
		for _, gate := range gates {
			settings[[2]string{"feature-gates", gate[1] + "=true"}] = true
		}
	}
	for _, name := range release.Settable() {
		if _, owned := release.Owned(name); !owned && name != "feature-gates" {
			settings[[2]string{name, "1"}] = true
		}
	}
	for version, binary := range binaries {
		version, _ := release.ParseVersion(version)
		if complaint(t, binary, "--no-such-flag=1") == "" {
			t.Fatalf("%s does not complain of a flag that it lacks", version)
		}
		for setting := range settings {
			checkSetting(t, binary, version, setting)
		}
	}
}

func checkSetting(t *testing.T, binary string, version release.Version, setting [2]string) {
	if strangers := release.Strangers(map[string]string{setting[0]: setting[1]}, version); len(strangers) > 0 && complaint(t, binary, "--"+setting[0]+"="+setting[1]) == "" {
		t.Errorf("%s has what Quorate does not know: %v", version, strangers)
	}
	flags, lacking := release.Translate(map[string]string{setting[0]: setting[1]}, version)
	if written := "--" + setting[0] + "=" + setting[1]; len(lacking) > 0 && complaint(t, binary, written) == "" {
		t.Errorf("%s is refused for %s, which has it", written, version)
	}
	for name, value := range flags {
		if text := complaint(t, binary, "--"+name+"="+value); text != "" {
			t.Errorf("%s for %s: %s", strings.Join(setting[:], "="), version, text)
		}
	}
}

// complaint is what etcd says if it does not know the flag. It checks names before values, and starts nothing.
func complaint(t *testing.T, binary, flag string) string {
	output, _ := exec.CommandContext(t.Context(), binary, flag, "--version").CombinedOutput()
	return string(unknown.Find(output))
}
