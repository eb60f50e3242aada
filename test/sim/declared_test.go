package sim_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"testing"

	"quorate.dev/quorate/internal/core/member"
)

// declarations reads the source, so that a step or a state that is added must be reached with no list to keep.
func declarations(t *testing.T, pkg string) (all []ast.Decl) {
	t.Helper()
	paths, _ := filepath.Glob("../../internal/core/" + pkg + "/*.go")
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, file.Decls...)
	}
	return all
}

func declaredSteps(t *testing.T) (steps []string) {
	for _, decl := range declarations(t, "plan") {
		if method, ok := decl.(*ast.FuncDecl); ok && method.Name.Name == "step" && method.Recv != nil && method.Type.Params.NumFields() == 0 {
			steps = append(steps, "Step "+types.ExprString(method.Recv.List[0].Type))
		}
	}
	if len(steps) == 0 {
		t.Fatal("no step is declared")
	}
	return steps
}

func declaredStates(t *testing.T) (states []string) {
	for _, decl := range declarations(t, "lifecycle") {
		group, ok := decl.(*ast.GenDecl)
		if !ok || group.Tok != token.CONST {
			continue
		}
		kind := ""
		for _, spec := range group.Specs {
			value := spec.(*ast.ValueSpec)
			if value.Type != nil {
				kind = types.ExprString(value.Type)
			}
			if name := value.Names[0].Name; slices.Contains([]string{"Intent", "Errand", "Stage", "Phase", "StopMode"}, kind) && name != "Idle" {
				states = append(states, kind+" "+name)
			}
		}
	}
	if len(states) == 0 {
		t.Fatal("no state is declared")
	}
	for _, state := range member.ReportedStates {
		states = append(states, "State "+string(state))
	}
	return states
}
