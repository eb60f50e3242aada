package campaign

import (
	"fmt"
	"time"

	"github.com/anishathalye/porcupine"
)

const checkLimit = 2 * time.Minute

// call is one read or write of a register. No two writes have the same value.
type call struct {
	caller         int
	key, value     string
	writes         bool
	sent, answered time.Duration
	// known is false if the call failed. A write may then take effect at any later time, or never.
	known bool
}

var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		made, _ := input.(call)
		if made.writes {
			return true, made.value
		}
		return made.value == state, state
	},
}

// checkHistory says what is wrong. A check that runs out of time proves nothing, and so counts as wrong.
func checkHistory(history []call) string {
	firstSeen := map[string]time.Duration{}
	for _, made := range history {
		if at, seen := firstSeen[made.value]; made.known && !made.writes && (!seen || made.answered < at) {
			firstSeen[made.value] = made.answered
		}
	}
	byKey := map[string][]porcupine.Operation{}
	for _, made := range history {
		if !made.known {
			// A failed write that nobody read fits at the very end. One that was read had happened by then.
			at, seen := firstSeen[made.value]
			if !made.writes || !seen {
				continue
			}
			made.answered = max(at, made.sent)
		}
		byKey[made.key] = append(byKey[made.key], porcupine.Operation{ClientId: made.caller, Input: made, Call: int64(made.sent), Return: int64(made.answered)})
	}
	for key, operations := range byKey {
		if verdict := porcupine.CheckOperationsTimeout(register, operations, checkLimit); verdict != porcupine.Ok {
			return fmt.Sprintf("Porcupine's verdict on the %d calls to %s is %s", len(operations), key, verdict)
		}
	}
	return ""
}
