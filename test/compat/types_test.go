//go:build compat

package compat

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"quorate.dev/quorate/test/compat/surface"
)

const module = "quorate.dev/quorate"

// product returns the type-checked packages of the programs of that age.
func product(t *testing.T, a age) []*packages.Package {
	a.quorate(t) // Loading needs every dependency compiled.
	config := &packages.Config{Context: t.Context(), Dir: a.root(t), Mode: packages.NeedName | packages.NeedTypes | packages.NeedTypesInfo | packages.NeedSyntax}
	config.Env = append(os.Environ(), "CGO_ENABLED=0")
	loaded, err := packages.Load(config, "./api/...", "./cmd/...", "./internal/...")
	check(t, err)
	if packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the %s tree does not compile", a)
	}
	// The baseline has its simulator among them.
	return slices.DeleteFunc(loaded, func(p *packages.Package) bool { return p.Name == "sim" })
}

func TestNothingInTheTypesIsGone(t *testing.T) {
	before, now := product(t, old), product(t, today)

	t.Run("the Go API", func(t *testing.T) {
		isAPI := func(p *packages.Package) bool { return p.PkgPath == module+"/api/v1alpha1" }
		for _, change := range apidiff.Changes(before[slices.IndexFunc(before, isAPI)].Types, now[slices.IndexFunc(now, isAPI)].Types).Changes {
			if !change.Compatible {
				t.Error(change.Message)
			}
		}
	})

	oldWire, newWire := wireOf(before), wireOf(now)
	t.Run("the agent's routes", func(t *testing.T) {
		surface.Kept(t, "routes, with what they take and give", oldWire.routes, newWire.routes)
		surface.Kept(t, "routes that a running agent serves", served(t, old, oldWire.routes), served(t, today, oldWire.routes))
	})

	t.Run("what is new has a need", func(t *testing.T) { checkNeeds(t, oldWire, newWire) })

	// Go names under internal/ are free to change, so a document's heir is the type that has most of its fields.
	t.Run("documents in JSON", func(t *testing.T) {
		roots := oldWire.roots()
		for _, expected := range []string{"disk.State", "member.Config", "member.Report", "hosts.Copy", "ledger.Ledger", "archive.Head"} {
			if !slices.ContainsFunc(oldWire.documents, func(d document) bool { return d.name == expected }) {
				t.Errorf("%s was not found in the old tree", expected)
			}
		}
		for _, root := range roots {
			heir := slices.MinFunc(newWire.documents, func(a, b document) int { return len(a.fields.Lacks(root.fields)) - len(b.fields.Lacks(root.fields)) })
			surface.Kept(t, "the fields of "+root.name+" in "+heir.name, root.fields, heir.fields)
		}
	})
}
