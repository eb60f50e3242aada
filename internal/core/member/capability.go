package member

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
)

// Capability names something that an agent's program can do and the first release's cannot. The
// first release is commit 6f19925. An agent outlives an upgrade of the operator, and that release drops
// any field that it does not know. So each later field of an order, the template, the record or the
// ledger is omitted when empty, and has a tag that names a capability of its own, such as `needs:"Keys"`.
// A value that sets the field is used only once every member lists that capability. test/compat fails
// for a new field with no tag.
//
// A new format of backups plugs in the same way: as a tagged field of plan.Progress, which the planner
// then sets only once every member could read the format, and which plan.ClusterRecord.Template copies
// into the template that the writer runs.
type Capability string

// The capabilities.
const (
	// Exact agents refuse an order or a record that has a field which they do not know.
	Exact Capability = "Exact"
	// KeepsTransitions agents on hosts date the cluster's conditions, and hold the times for each other.
	KeepsTransitions Capability = "KeepsTransitions"
	// Ancestry agents tell a successor from a copy, can be sealed, and can recover from data that was set aside.
	Ancestry Capability = "Ancestry"
	// Split agents route each client to one of two listeners.
	Split Capability = "Split"
	// Paced agents judge whether their member is slow, and act on that.
	Paced Capability = "Paced"
	// Bridged agents take clients without TLS beside those with it.
	Bridged Capability = "Bridged"
	// SimpleTokens agents can have etcd give out its simple tokens.
	SimpleTokens Capability = "SimpleTokens"
	// KeyRanges agents grant users single keys and ranges.
	KeyRanges Capability = "KeyRanges"
	// Inquiries agents count their clients, look into their database and the backups, and can undo.
	Inquiries Capability = "Inquiries"
	// Sites agents back up to a second store, follow a store as a standby, and can be demoted and promoted.
	Sites Capability = "Sites"
)

// Capabilities are those of this release.
var Capabilities = []Capability{Exact, KeepsTransitions, Ancestry, Split, Paced, Bridged, SimpleTokens, KeyRanges, Inquiries, Sites}

// Lacks returns those of the needs that the member's agent does not list. An agent that does not
// answer lacks them all, since nothing is known of it.
func (r *Report) Lacks(needs []Capability) []Capability {
	if r == nil {
		return needs
	}
	return Without(needs, r.Capabilities)
}

// Without returns the needs that are not among those met.
func Without(needs, met []Capability) []Capability {
	return slices.DeleteFunc(slices.Clone(needs), func(need Capability) bool { return slices.Contains(met, need) })
}

// The formats of the hosts' record and of the ledger. They have the same shape. The second marks one that
// sets a field with a need, so that the first release refuses to open it, where it would strip it.
const (
	FirstFormat = 1
	ExactFormat = 2
)

// FormatFor is the oldest format that is safe for something with these needs.
func FormatFor(needs []Capability) int {
	if len(needs) > 0 {
		return ExactFormat
	}
	return FirstFormat
}

// CheckKnown fails if JSON that decodes into a T has a field which that would drop.
func CheckKnown[T any](subject string, data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(new(T)); err != nil {
		return fmt.Errorf("%s has a field that this release of Quorate would drop (%w); use the later release that wrote it", subject, err)
	}
	return nil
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
	case reflect.Slice, reflect.Array, reflect.Map:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			return nil // A document or a certificate has no fields.
		}
		for _, element := range value.Seq2() {
			needs = append(needs, needsOf(element)...)
		}
	case reflect.Struct:
		for field, part := range value.Fields() {
			if !field.IsExported() && !field.Anonymous || unset(part) {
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

// unset counts an empty list as none, since JSON leaves it out and it would then seem to have been stripped.
func unset(value reflect.Value) bool {
	return value.IsZero() || (value.Kind() == reflect.Slice || value.Kind() == reflect.Map) && value.Len() == 0
}
