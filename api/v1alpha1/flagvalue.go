package v1alpha1

import (
	"bytes"
	"encoding/json"
	"math/big"
)

// FlagValue is the value of an etcd flag, written as a string, a number or a boolean.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:pruning:PreserveUnknownFields
type FlagValue string

// UnmarshalJSON never fails on valid JSON: one odd object must not stop an operator from reading all
// the others. Validate refuses what is not a scalar.
func (v *FlagValue) UnmarshalJSON(data []byte) error {
	data = bytes.TrimSpace(data)
	var text string
	if bytes.HasPrefix(data, []byte(`"`)) {
		err := json.Unmarshal(data, &text)
		*v = FlagValue(text)
		return err
	}
	*v = FlagValue(data)
	if bytes.ContainsAny(data[:min(1, len(data))], "[{n") {
		*v = notScalar
	} else if number, _, err := big.ParseFloat(string(data), 10, 64, big.ToNearestEven); err == nil && number.IsInt() && number.MantExp(nil) <= 64 {
		// Tools that pass YAML through floats turn 10000000 into 1e+07, which etcd cannot read.
		*v = FlagValue(number.Text('f', 0))
	}
	return nil
}

// notScalar stands for a list, a map or null. No command line can hold it.
const notScalar FlagValue = "\x00"
