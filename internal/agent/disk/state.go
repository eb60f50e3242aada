package disk

import (
	"encoding/json"
	"errors"
	"fmt"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/sys/durable"
)

// MaxStateSize is the size limit of the state file.
const MaxStateSize = 1 << 20

// ErrNewerFormat is the error for a state that a later release wrote.
var ErrNewerFormat = durable.ErrNewerFormat

// ParseState reads a state file.
func ParseState(data []byte) (lifecycle.Stored, error) {
	if len(data) > MaxStateSize {
		return lifecycle.Stored{}, fmt.Errorf("it is over %d MiB", MaxStateSize>>20)
	}
	var header struct{ Format int }
	if json.Unmarshal(data, &header) == nil && header.Format > lifecycle.StandbyFormat {
		return lifecycle.Stored{}, fmt.Errorf("it has format %d: %w", header.Format, ErrNewerFormat)
	}
	var state lifecycle.Stored
	if err := json.Unmarshal(data, &state); err != nil {
		return lifecycle.Stored{}, err
	}
	if state.Format < 1 || state.Disk == "" {
		return lifecycle.Stored{}, errors.New("it names no format or no disk")
	}
	return state, nil
}
