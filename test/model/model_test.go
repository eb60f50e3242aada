//go:build model

package model

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var flawPattern = regexp.MustCompile(`(?m)^#ifn?def (\w+)`)

// search returns what spin's verifier prints. It fails unless that has run to its end, or to a violation.
func search(t *testing.T, model, flaw string) string {
	t.Helper()
	dir := t.TempDir()
	var out []byte
	for _, argv := range [][]string{{"spin", "-a", "-D" + flaw, model}, {"cc", "-O1", "-w", "-DSAFETY", "-o", "pan", "pan.c"}, {"./pan", "-m1000000"}} {
		command := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		command.Dir = dir
		var err error
		if out, err = command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v; `make model` installs spin\n%s", argv[0], err, out)
		}
	}
	if strings.Contains(string(out), "search depth too small") || strings.Contains(string(out), "out of memory") {
		t.Fatalf("the search was cut short:\n%s", out)
	}
	return string(out)
}

func TestEachModelHoldsAndEachOfItsFlawsIsCaught(t *testing.T) {
	for _, name := range []string{"turns", "register", "epochs"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path, _ := filepath.Abs(name + ".pml")
			text, err := os.ReadFile(path)
			flaws := flawPattern.FindAllStringSubmatch(string(text), -1)
			if err != nil || len(flaws) == 0 {
				t.Fatalf("it has no flaw to plant: %v", err)
			}
			// A statement that is never reached would make the model hold for the wrong reason.
			out := search(t, path, "SOUND")
			if !strings.Contains(out, "errors: 0") || regexp.MustCompile(`(?m)^\t.*\.pml:\d+, state \d+, "[^-]`).MatchString(out) {
				t.Fatalf("it does not hold, or not all of it is reached:\n%s", out)
			}
			t.Log(regexp.MustCompile(`\d+ states, stored`).FindString(out))
			for _, flaw := range flaws {
				if out := search(t, path, flaw[1]); !strings.Contains(out, "assertion violated") {
					t.Errorf("%s is not caught:\n%s", flaw[1], out)
				}
			}
		})
	}
}
