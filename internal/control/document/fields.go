package document

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"quorate.dev/quorate/api/v1alpha1"
)

const maxFieldName = 100

// fields returns a struct's fields by their JSON names.
func fields(of reflect.Type) map[string]reflect.Type {
	for of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	found := map[string]reflect.Type{}
	if of.Kind() != reflect.Struct {
		return found
	}
	for field := range of.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			maps.Copy(found, fields(field.Type))
		case name != "" && name != "-":
			found[name] = field.Type
		}
	}
	return found
}

func fieldType(parent reflect.Type, name string) (reflect.Type, bool) {
	if parent.Kind() == reflect.Map {
		return parent.Elem(), true
	}
	of, ok := fields(parent)[name]
	return of, ok
}

// suggest names the nearest field, or the place where a field of that name belongs.
func suggest(parent reflect.Type, written string) string {
	written = written[:min(len(written), maxFieldName)]
	names := slices.Sorted(maps.Keys(fields(parent)))
	if len(names) == 0 {
		return "remove it"
	}
	distance := func(name string) int {
		return levenshtein.ComputeDistance(strings.ToLower(written), strings.ToLower(name))
	}
	nearest := slices.MinFunc(names, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	if distance(nearest) <= max(2, len(written)/3) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	spec := fields(reflect.TypeFor[v1alpha1.EtcdClusterSpec]())
	if spec[written] != nil {
		return fmt.Sprintf("did you mean spec.%s?", written)
	}
	for _, section := range slices.Sorted(maps.Keys(spec)) {
		if fields(spec[section])[written] != nil {
			return fmt.Sprintf("did you mean spec.%s.%s?", section, written)
		}
	}
	return fmt.Sprintf("the nearest is %q, of: %s", nearest, strings.Join(names, ", "))
}
