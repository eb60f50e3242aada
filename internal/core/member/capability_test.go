package member

import (
	"slices"
	"testing"
)

func TestNeedsAreThoseOfTheFieldsThatAreSet(t *testing.T) {
	type leaf struct {
		Plain string
		Flag  bool     `needs:"A"`
		List  []string `needs:"B"`
	}
	type tree struct {
		leaf
		Pointer *leaf `needs:"C"`
		Slice   []leaf
		Map     map[string]any
	}
	for name, c := range map[string]struct {
		value tree
		want  []Capability
	}{
		"nothing set":       {tree{}, nil},
		"an untagged field": {tree{leaf: leaf{Plain: "x"}}, nil},
		"an empty list":     {tree{leaf: leaf{List: []string{}}}, nil},
		"embedded":          {tree{leaf: leaf{Flag: true}}, []Capability{"A"}},
		"under a tag":       {tree{Pointer: &leaf{Flag: true}}, []Capability{"A", "C"}},
		"twice in a list":   {tree{Slice: []leaf{{Flag: true}, {Flag: true}}}, []Capability{"A"}},
		"in a map":          {tree{Map: map[string]any{"k": leaf{List: []string{"x"}}, "nil": nil}}, []Capability{"B"}},
	} {
		if got := Needs(c.value); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
