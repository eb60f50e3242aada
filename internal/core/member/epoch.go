package member

import "slices"

// Epoch places a cluster's data among its restores and recoveries, each of which starts a new one under
// a new token. The zero value is the first.
type Epoch struct {
	Number int64 `json:"number,omitempty"`
	// Lineage names the cluster in a backup store through all its epochs. It is empty in the first.
	Lineage string `json:"lineage,omitempty"`
	// Former are the tokens of the epochs that this one has ended.
	Former []Token `json:"former,omitempty"`
}

// Ended reports whether data under the token belongs to an earlier epoch.
func (e Epoch) Ended(token Token) bool { return slices.Contains(e.Former, token) }

// SupersedeOrder tells an agent of a later epoch. It stops serving its data, and keeps it.
type SupersedeOrder struct {
	Epoch Epoch `json:"epoch"`
}

// StartEpochOrder has a member set its data aside, and start on what it has staged under the grant's token.
type StartEpochOrder GrantOrder

// After returns the epoch that ends this one, whose token is given. Its lineage is the caller's to set.
func (e Epoch) After(token Token) Epoch {
	return Epoch{Number: e.Number + 1, Lineage: e.Lineage, Former: append(slices.Clone(e.Former), token)}
}
