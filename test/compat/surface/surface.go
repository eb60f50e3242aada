// Package surface lists what others can rely on, such as flags, fields and metrics, as lines of text.
// Two versions are compatible if the later has every line of the earlier.
package surface

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"
)

// Set is a set of such lines.
type Set map[string]bool

// Lacks returns, in order, the lines of old that s does not have.
func (s Set) Lacks(old Set) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(old)), func(line string) bool { return s[line] })
}

// Kept fails the test if now lacks a line of old, or if old is empty and so proves nothing.
func Kept(t testing.TB, what string, old, now Set) {
	t.Helper()
	if len(old) == 0 {
		t.Errorf("%s: nothing was found to compare", what)
	}
	if gone := now.Lacks(old); len(gone) > 0 {
		t.Errorf("%s: %d of %d are gone:\n%s", what, len(gone), len(old), strings.Join(gone, "\n"))
	}
}

// Fields lists the path of every field in a JSON or YAML document.
func Fields(t testing.TB, document []byte) Set {
	t.Helper()
	return leaves(t, document, func(path string, _ any) string { return path })
}

// Values is Fields with each field's value.
func Values(t testing.TB, document []byte) Set {
	t.Helper()
	return leaves(t, document, func(path string, value any) string { return fmt.Sprint(path, " = ", value) })
}

func leaves(t testing.TB, document []byte, line func(path string, value any) string) Set {
	t.Helper()
	var root any
	if err := yaml.Unmarshal(document, &root); err != nil {
		t.Fatalf("%v in:\n%s", err, document)
	}
	set := Set{}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case map[string]any:
			for key, child := range node {
				walk(path+"."+key, child)
			}
		case []any:
			for _, child := range node {
				walk(path+"[]", child)
			}
		default:
			set[line(path, node)] = true
		}
	}
	walk("", root)
	return set
}

// Metrics lists Quorate's own metrics in the pages, with their types and the names of their labels.
func Metrics(t testing.TB, pages ...string) Set {
	t.Helper()
	set := Set{}
	for _, page := range pages {
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(page))
		if err != nil {
			t.Fatalf("read metrics: %v", err)
		}
		for name, family := range families {
			if !strings.HasPrefix(name, "quorate_") {
				continue
			}
			set[name+" "+family.GetType().String()] = true
			for _, metric := range family.GetMetric() {
				for _, label := range metric.GetLabel() {
					set[name+"{"+label.GetName()+"}"] = true
				}
			}
		}
	}
	return set
}
