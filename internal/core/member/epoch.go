package member

import (
	"slices"
	"time"
)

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

// Ends is Ended for data whose own epoch is known. A successor also ends the earlier epochs of its cluster that it
// never heard of, as after a recovery on each side of a partition. A higher number of another cluster ends nothing.
func (e Epoch) Ends(token Token, other Epoch) bool {
	return e.Ended(token) || len(e.Former) > 0 && other.Number < e.Number && e.Former[0] == other.FirstToken(token)
}

// FirstToken is that of the cluster's first epoch, given this one's.
func (e Epoch) FirstToken(token Token) Token {
	if len(e.Former) > 0 {
		return e.Former[0]
	}
	return token
}

// Secret is what only the members of a cluster know, in all its epochs: its first token.
func (e Epoch) Secret(token Token) []byte { return []byte(e.FirstToken(token)) }

// LiftOrder has a member serve data again that a record in the backup store has fenced.
type LiftOrder struct {
	Token Token `json:"token,omitempty" needs:"Ancestry"`
}

// SealOrder keeps clients away from a member with no turn, so that it acknowledges no write while a recovery
// compares the disks. It lapses unless it is renewed. An empty Request ends it.
type SealOrder struct {
	Token   Token  `json:"token,omitempty" needs:"Ancestry"`
	Request string `json:"request,omitempty" needs:"Ancestry"`
}

// SealLength is how long a SealOrder holds.
const SealLength = time.Minute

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

// Ending returns the epoch with another among those that it ends, and all that that one has ended.
func (e Epoch) Ending(token Token, other Epoch) Epoch {
	for _, former := range append(slices.Clone(other.Former), token) {
		if !e.Ended(former) {
			e.Former = append(slices.Clone(e.Former), former)
		}
	}
	e.Number = max(e.Number, other.Number)
	return e
}

// Beyond places the epoch in a lineage, after the one of the given number.
func (e Epoch) Beyond(lineage string, number int64) Epoch {
	e.Lineage, e.Number = lineage, max(e.Number, number+1)
	return e
}
