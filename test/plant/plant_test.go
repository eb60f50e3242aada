package plant

import (
	"os/exec"
	"strings"
	"testing"
)

func TestAPlantWrapsOnlyWhatItDeclares(t *testing.T) {
	for want, dirs := range map[string][]string{
		"planted-function cat box\n":         {"testdata/wrap"},
		"function cat planted-box\n":         {"testdata/method"},
		"planted-function cat planted-box\n": {"testdata/wrap", "testdata/method"},
		"planted-field cat box\n":            {"testdata/field"},
		"undefined: goneOriginal":            {"testdata/stale"},
	} {
		out, _ := exec.CommandContext(t.Context(), "go", "run", "-buildvcs=false", "-overlay", Overlay(t, dirs...), "./testdata/subject").CombinedOutput()
		if !strings.Contains(string(out), want) {
			t.Errorf("with %v: got %q, want %q", dirs, out, want)
		}
	}
}
