//go:build compat

package compat

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"quorate.dev/quorate/test/compat/surface"
)

// wire is all that a tree's programs store, send or print as JSON, read from its types.
type wire struct {
	// documents has every struct with a json tag, named or not.
	documents []document
	routes    surface.Set

	// nested marks the structs that are fields of others.
	nested map[*types.Struct]bool
	// choices are the constants of each named type.
	choices map[types.Type][]string
	// gated has the tag of each field with a need. What such a field holds is left out of the sets.
	gated map[*types.Var]reflect.StructTag
}

type document struct {
	name   string
	shape  *types.Struct
	fields surface.Set
}

func wireOf(product []*packages.Package) *wire {
	w := &wire{routes: surface.Set{}, nested: map[*types.Struct]bool{}, choices: map[types.Type][]string{}}
	w.gated = map[*types.Var]reflect.StructTag{}
	for _, p := range product {
		for _, object := range p.TypesInfo.Defs {
			if c, ok := object.(*types.Const); ok && c.Val().Kind() == constant.String {
				w.choices[c.Type()] = append(w.choices[c.Type()], c.Val().ExactString())
			}
		}
	}
	for _, p := range product {
		for _, file := range p.Syntax {
			names := map[ast.Expr]string{}
			for node := range ast.Preorder(file) {
				switch node := node.(type) {
				case *ast.TypeSpec:
					names[node.Type] = p.Name + "." + node.Name.Name
				case *ast.StructType:
					w.addDocument(cmp.Or(names[node], "a struct in "+p.Name+"/"+filepath.Base(p.Fset.File(node.Pos()).Name())), p.TypesInfo.TypeOf(node))
				case *ast.CompositeLit:
					w.addRoute(p.TypesInfo, node)
				}
			}
		}
	}
	return w
}

// roots are the documents that are not part of another.
func (w *wire) roots() []document {
	return slices.DeleteFunc(slices.Clone(w.documents), func(d document) bool { return w.nested[d.shape] })
}

func (w *wire) addDocument(name string, t types.Type) {
	shape := t.(*types.Struct)
	for i := range shape.NumFields() {
		if _, tagged := reflect.StructTag(shape.Tag(i)).Lookup("json"); tagged {
			d := document{name, shape, surface.Set{}}
			w.addFields(d.fields, "", shape, nil)
			w.documents = append(w.documents, d)
			return
		}
	}
}

// addRoute looks for Route[In, Out]{path, ...}.
func (w *wire) addRoute(info *types.Info, literal *ast.CompositeLit) {
	route, ok := info.TypeOf(literal).(*types.Named)
	if !ok || route.Obj().Name() != "Route" || route.TypeArgs().Len() != 2 {
		return
	}
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			element = pair.Value
		}
		if value := info.Types[element].Value; value != nil && value.Kind() == constant.String {
			path := constant.StringVal(value)
			w.routes[path] = true
			w.add(w.routes, path+" takes ", route.TypeArgs().At(0), nil)
			w.add(w.routes, path+" gives ", route.TypeArgs().At(1), nil)
			return
		}
	}
}

// add lists a value as encoding/json writes it. Within holds the structs around it, since some contain themselves.
func (w *wire) add(set surface.Set, path string, t types.Type, within []*types.Struct) {
	t = types.Unalias(t)
	if named, ok := t.(*types.Named); ok {
		for _, choice := range w.choices[t] {
			set[path+" = "+choice] = true
		}
		if owner := named.Obj().Pkg(); owner != nil && !strings.HasPrefix(owner.Path(), module) {
			if named.NumMethods() == 0 { // Such as a UID, which is a plain string.
				w.add(set, path, named.Underlying(), within)
				return
			}
			set[path+": "+named.String()] = true
			return
		}
		// A type X that is written as another has that one beside it, as storedX.
		if owner := named.Obj().Pkg(); owner != nil && owner.Scope().Lookup("stored"+named.Obj().Name()) != nil {
			t = owner.Scope().Lookup("stored" + named.Obj().Name()).Type()
		} else if methods := types.NewMethodSet(types.NewPointer(t)); methods.Lookup(nil, "MarshalJSON") != nil || methods.Lookup(nil, "MarshalText") != nil {
			set[path+": its own encoding"] = true
			return
		}
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		w.add(set, path, t.Elem(), within)
	case *types.Map:
		w.add(set, path+".*", t.Elem(), within)
	case interface{ Elem() types.Type }:
		w.add(set, path+"[]", t.Elem(), within)
	case *types.Struct:
		w.nested[t] = true
		w.addFields(set, path, t, within)
	default:
		set[path+": "+t.String()] = true
	}
}

func (w *wire) addFields(set surface.Set, path string, shape *types.Struct, within []*types.Struct) {
	if slices.Contains(within, shape) {
		return
	}
	within = append(slices.Clip(within), shape)
	for i := range shape.NumFields() {
		field := shape.Field(i)
		tag := reflect.StructTag(shape.Tag(i))
		switch name, _, _ := strings.Cut(tag.Get("json"), ","); {
		case tag.Get("needs") != "":
			w.gated[field] = tag
		case field.Embedded() && name == "":
			w.add(set, path, field.Type(), within)
		case field.Exported() && name != "-":
			w.add(set, path+"."+cmp.Or(name, field.Name()), field.Type(), within)
		}
	}
}
