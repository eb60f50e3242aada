package member

// HashOrder asks a member for the hash of its keys at a revision.
type HashOrder struct {
	// Round is the same for all members that are asked together.
	Round    RunID `json:"round"`
	Revision int64 `json:"revision"`
	// Second is set where the round before found a disagreement, or etcd has raised its own alarm.
	// Only such a round is acted on.
	Second bool `json:"second,omitempty"`
}

// Hash is a member's answer. Two can be compared only if their orders and Compacted are equal.
type Hash struct {
	HashOrder
	Compacted int64  `json:"compacted,omitempty"`
	Sum       uint32 `json:"sum"`
}

// CondemnOrder takes a member whose data is wrong out of service for good. Its data is kept.
type CondemnOrder struct {
	Fence Fence  `json:"fence"`
	ID    ID     `json:"id"`
	Round RunID  `json:"round"`
	Why   string `json:"why"`
}
