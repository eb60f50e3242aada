package member

import (
	"reflect"
	"slices"
)

// Capability names something that an agent's program can do and the first release's cannot. An agent
// outlives an upgrade of the operator, and the first release drops any field that it does not know. So
// each later field of an order or of the record has a tag, such as `needs:"Exact"`, and a value that
// sets the field is used only once every member lists that capability.
type Capability string

// The capabilities.
const (
	// Exact agents refuse an order or a record that has a field which they do not know.
	Exact Capability = "Exact"
	// KeepsTransitions agents on hosts date the cluster's conditions, and hold the times for each other.
	KeepsTransitions Capability = "KeepsTransitions"
)

// Capabilities are those of this release.
var Capabilities = []Capability{Exact, KeepsTransitions}

// Lacks returns those of the needs that the member's agent does not list. An agent that does not
// answer lacks them all, since nothing is known of it.
func (r *Report) Lacks(needs []Capability) []Capability {
	return slices.DeleteFunc(slices.Clone(needs), func(need Capability) bool { return r != nil && slices.Contains(r.Capabilities, need) })
}

// Needs lists the capabilities that the set fields of a value are tagged with, at any depth.
func Needs[T any](value T) []Capability {
	needs := needsOf(reflect.ValueOf(value))
	slices.Sort(needs)
	return slices.Compact(needs)
}

func needsOf(value reflect.Value) (needs []Capability) {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		return needsOf(value.Elem())
	case reflect.Slice, reflect.Map:
		for _, element := range value.Seq2() {
			needs = append(needs, needsOf(element)...)
		}
	case reflect.Struct:
		for field, part := range value.Fields() {
			if !field.IsExported() || part.IsZero() {
				continue
			}
			if need := field.Tag.Get("needs"); need != "" {
				needs = append(needs, Capability(need))
			}
			needs = append(needs, needsOf(part)...)
		}
	default:
	}
	return needs
}
