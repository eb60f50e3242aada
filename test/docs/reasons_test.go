package docs

import (
	"go/ast"
	"go/constant"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

var (
	// A table explains reasons if it has a column of them.
	reasonTable = regexp.MustCompile(`(?m)^(?:\|.*)?\| Reason \|.*\n(?:\|.*\n)+`)
	quotedWord  = regexp.MustCompile("`([A-Za-z]+)`")
)

// reasons lists every constant that the product uses as a reason, whether it has a name or not.
func reasons(t *testing.T) map[string]bool {
	config := &packages.Config{Context: t.Context(), Dir: root, Mode: packages.NeedTypes | packages.NeedTypesInfo | packages.NeedSyntax}
	config.Env = append(os.Environ(), "CGO_ENABLED=0")
	loaded := must(packages.Load(config, "./api/...", "./cmd/...", "./internal/..."))
	if packages.PrintErrors(loaded) > 0 {
		t.Fatal("the product does not compile")
	}
	found := map[string]bool{}
	for _, p := range loaded {
		for expression, is := range p.TypesInfo.Types {
			kind := is.Type.String()
			if literal, ok := expression.(*ast.CompositeLit); ok && strings.HasSuffix(kind, "v1alpha1.Warning") && len(literal.Elts) > 0 {
				reason := literal.Elts[0]
				if pair, ok := reason.(*ast.KeyValueExpr); ok {
					reason = pair.Value
				}
				is = p.TypesInfo.Types[reason]
			} else if !strings.HasSuffix(kind, "plan.Reason") && !strings.HasSuffix(kind, "member.BackupReason") {
				continue
			}
			if is.Value != nil && constant.StringVal(is.Value) != "" {
				found[constant.StringVal(is.Value)] = true
			}
		}
	}
	return found
}

func TestEveryReasonIsExplained(t *testing.T) {
	explained := map[string]bool{}
	for _, page := range pages() {
		for _, table := range reasonTable.FindAllString(read(page), -1) {
			rows := strings.Split(strings.TrimSpace(table), "\n")
			column := slices.Index(strings.Split(rows[0], "|"), " Reason ")
			for _, row := range rows[1:] {
				for _, word := range quotedWord.FindAllStringSubmatch(strings.Split(row, "|")[column], -1) {
					explained[word[1]] = true
				}
			}
		}
	}
	used := reasons(t)
	for _, reason := range slices.Sorted(maps.Keys(used)) {
		if !explained[reason] {
			t.Errorf("no table of reasons in docs/ has %s", reason)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(explained)) {
		if !used[reason] {
			t.Errorf("the manual explains %s, which the product never gives", reason)
		}
	}
}
