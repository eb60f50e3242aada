// Package plant builds the product with bugs in it, to show that a test can find them. The product has
// no switch for this, and the checkout stays as it is.
//
// A plant is a Go file in a testdata folder that mirrors the module's tree, such as
// testdata/plants/internal/core/plan/plant.go. It joins the package at that path. Each function or
// method that it declares takes the place of the real one, which it can call as <name>Original:
//
//	func Next(want Spec, seen Observation) Decision {
//		if os.Getenv("PLANT") == "ignores a pause" {
//			want.Paused = false
//		}
//		return NextOriginal(want, seen)
//	}
//
// So one build holds many bugs, and it fails once a refactor has removed what a plant wraps.
//
// A struct that both declare gains the plant's fields, which makes a stand-in for a later release.
package plant

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Overlay returns a file for `go build -overlay` that adds the plants under the dirs to the module.
func Overlay(t testing.TB, dirs ...string) string {
	t.Helper()
	module, err := exec.CommandContext(t.Context(), "go", "env", "GOMOD").Output()
	if err != nil {
		t.Fatalf("find the module: %v", err)
	}
	o := overlay{Replace: map[string]string{}, root: filepath.Dir(strings.TrimSpace(string(module))), scratch: t.TempDir()}
	for _, dir := range dirs {
		if err := o.addAll(dir); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(o.scratch, "overlay.json")
	data, err := json.Marshal(o)
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

type overlay struct {
	// Replace maps a path in the module to the file that the compiler reads instead.
	Replace map[string]string

	root, scratch string
}

func (o overlay) addAll(dir string) error {
	before := len(o.Replace)
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		return o.add(filepath.Join(dir, path), filepath.Join(o.root, filepath.Dir(path)))
	})
	if err == nil && len(o.Replace) == before {
		return fmt.Errorf("no plants under %s", dir)
	}
	return err
}

// add puts one plant into the package in the directory pkg.
func (o overlay) add(plant, pkg string) error {
	source, planted, err := declarations(plant)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(pkg)
	if err != nil {
		return fmt.Errorf("the package of %s: %w", plant, err)
	}
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			if err := o.makeWay(filepath.Join(pkg, name), planted); err != nil {
				return err
			}
		}
	}
	// The real struct has the fields now. What is left of the plant's keeps its imports in use.
	for _, d := range slices.Backward(planted) {
		if d.merged {
			source = slices.Insert(source, d.nameEnd, []byte("Planted")...)
		}
	}
	return o.replace(filepath.Join(pkg, fmt.Sprintf("planted%d_%s", len(o.Replace), filepath.Base(plant))), source)
}

// makeWay renames the functions of a real file that a plant declares too. Their callers then reach the
// plant. It adds the plant's fields to the structs.
func (o overlay) makeWay(path string, planted []*declaration) error {
	current := path
	if edited, ok := o.Replace[path]; ok {
		current = edited
	}
	source, declared, err := declarations(current)
	if err != nil {
		return err
	}
	size := len(source)
	for _, d := range slices.Backward(declared) {
		switch i := slices.IndexFunc(planted, func(p *declaration) bool { return p.receiver == d.receiver && p.name == d.name }); {
		case i < 0:
		case d.fieldsEnd > 0:
			source, planted[i].merged = slices.Insert(source, d.fieldsEnd, []byte("\n"+planted[i].fields)...), true
		default:
			source = slices.Insert(source, d.nameEnd, []byte("Original")...)
		}
	}
	if len(source) == size {
		return nil
	}
	return o.replace(path, source)
}

func (o overlay) replace(path string, source []byte) error {
	if o.Replace[path] == "" {
		o.Replace[path] = filepath.Join(o.scratch, fmt.Sprint(len(o.Replace), "-", filepath.Base(path)))
	}
	return os.WriteFile(o.Replace[path], source, 0o600)
}

// declaration is a function, a method or a struct.
type declaration struct {
	receiver, name string
	// nameEnd is the offset in the file just after the name.
	nameEnd int
	// fields is the text between a struct's braces, and fieldsEnd the offset of the closing one.
	fields    string
	fieldsEnd int
	// merged is set once a real struct has been given these fields.
	merged bool
}

// declarations returns a file's text, its structs, and the functions and methods in it that can be called.
func declarations(path string) ([]byte, []*declaration, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, nil, err
	}
	offset := func(at token.Pos) int { return positions.Position(at).Offset }
	var found []*declaration
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv != nil || node.Name.Name != "init" {
				found = append(found, &declaration{receiver: receiverOf(node), name: node.Name.Name, nameEnd: offset(node.Name.End())})
			}
			return false
		case *ast.TypeSpec:
			if shape, ok := node.Type.(*ast.StructType); ok {
				from, to := offset(shape.Fields.Opening)+1, offset(shape.Fields.Closing)
				found = append(found, &declaration{name: node.Name.Name, nameEnd: offset(node.Name.End()), fields: string(source[from:to]), fieldsEnd: to})
			}
		}
		return true
	})
	return source, found, nil
}

// receiverOf names a method's type, without its star or type parameters.
func receiverOf(f *ast.FuncDecl) string {
	if f.Recv == nil {
		return ""
	}
	for node := range ast.Preorder(f.Recv.List[0].Type) {
		if name, ok := node.(*ast.Ident); ok {
			return name.Name
		}
	}
	return ""
}
