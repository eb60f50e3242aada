package etcdbuild

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A dependency update must not leave a binary filed under the wrong version.
func TestVersionsMatchTheModules(t *testing.T) {
	root, err := repositoryRoot()
	if err != nil {
		t.Fatal(err)
	}
	for version, release := range releases {
		mod, err := os.ReadFile(filepath.Join(root, release.module, "go.mod"))
		if err != nil {
			t.Fatal(err)
		}
		if want := serverPackage + " v" + version; !strings.Contains(string(mod), want) {
			t.Errorf("%s/go.mod does not require %s", release.module, want)
		}
	}
}

func TestUnknownVersionNamesTheChoices(t *testing.T) {
	_, err := Etcd(t.Context(), "3.4.0")
	if err == nil || !strings.Contains(err.Error(), Latest) {
		t.Fatalf("got %v, want an error that lists %s", err, Latest)
	}
}
