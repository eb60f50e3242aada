package v1alpha1

import (
	"bytes"
	"encoding/json"
	"math/big"
	"slices"
	"strings"
)

// FlagValue is the value of an etcd flag, written as a string, a number or a boolean, or a list of those.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:pruning:PreserveUnknownFields
type FlagValue string

// unusable stands for a map, or a list of lists. No command line can hold it.
const unusable FlagValue = "\x00"

// UnmarshalJSON never fails on valid JSON: one odd object must not stop an operator from reading all
// the others. Validate refuses what is unusable.
func (v *FlagValue) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil {
		items = []json.RawMessage{data}
	}
	var texts []string
	for _, item := range items {
		texts = append(texts, flagText(bytes.TrimSpace(item)))
	}
	*v = FlagValue(strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), ","))
	return nil
}

func flagText(data []byte) (text string) {
	if json.Unmarshal(data, &text) == nil {
		return text
	}
	if bytes.ContainsAny(data[:min(1, len(data))], "[{") {
		return string(unusable)
	}
	// Tools that pass YAML through floats turn 10000000 into 1e+07, which etcd cannot read.
	if number, _, err := big.ParseFloat(string(data), 10, 64, big.ToNearestEven); err == nil && number.IsInt() && number.MantExp(nil) <= 64 {
		return number.Text('f', 0)
	}
	return string(data)
}
