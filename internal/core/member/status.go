package member

import "time"

// Decided is the last decision of a coordinator on hosts, as its agent publishes it.
type Decided struct {
	// Basis identifies the reports and the spec behind the decision. It says nothing about any others.
	Basis   Digest `json:"basis"`
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// DownFor is how long the coordinator has seen each member down, which nobody else can know.
	DownFor map[Name]time.Duration `json:"downFor,omitempty"`
}

// ConditionType names one of a cluster's conditions.
type ConditionType string

// Truth is the status of a condition.
type Truth string

// The values of a Truth.
const (
	True    Truth = "True"
	False   Truth = "False"
	Unknown Truth = "Unknown"
)

// TruthOf is True or False.
func TruthOf(holds bool) Truth {
	if holds {
		return True
	}
	return False
}

// Transition says when a condition took on its status.
type Transition struct {
	Type   ConditionType `json:"type"`
	Status Truth         `json:"status"`
	At     time.Time     `json:"at"`
}

// Equal reports whether two transitions are the same.
func (t Transition) Equal(other Transition) bool {
	return t.Type == other.Type && t.Status == other.Status && t.At.Equal(other.At)
}
