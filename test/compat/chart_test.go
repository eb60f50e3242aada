//go:build compat

package compat

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"quorate.dev/quorate/test/compat/baseline"
	"quorate.dev/quorate/test/compat/surface"
)

// file reads a file of the tree of that age.
func (a age) file(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(a.root(t), path))
	check(t, err)
	return data
}

func (a age) root(t *testing.T) string {
	if a == old {
		return baseline.Source(t)
	}
	return "../.."
}

// crd lists the lines of the CRD whose path has one of the endings.
func crd(t *testing.T, a age, endings ...string) surface.Set {
	set := surface.Values(t, a.file(t, "deploy/chart/files/quorate.dev_etcdclusters.yaml"))
	maps.DeleteFunc(set, func(line string, _ bool) bool {
		path, _, _ := strings.Cut(line, " = ")
		for _, ending := range endings {
			if strings.HasSuffix(path, ending) {
				return false
			}
		}
		return true
	})
	return set
}

func TestNoFieldOfTheCRDIsGone(t *testing.T) {
	promised := []string{".type", ".enum[]", ".default", ".name", ".kind", ".plural", ".shortNames[]", ".categories[]", "Path"}
	surface.Kept(t, "the CRD's fields, choices, defaults, names and columns", crd(t, old, promised...), crd(t, today, promised...))

	// A field that becomes required makes stored objects invalid, unless its whole parent is new.
	known := crd(t, old, ".type")
	for _, line := range crd(t, old, ".required[]").Lacks(crd(t, today, ".required[]")) {
		if parent, _, _ := strings.Cut(line, ".required[]"); known[parent+".type = object"] {
			t.Errorf("newly required: %s", line)
		}
	}
}

func TestNoValueOfTheChartIsGone(t *testing.T) {
	const values = "deploy/chart/values.yaml"
	surface.Kept(t, values, surface.Fields(t, old.file(t, values)), surface.Fields(t, today.file(t, values)))
}
