package member

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// HistoryID names one history in a backup store. It is public, where a token is not.
type HistoryID string

// History is the ID under which the token's data is backed up.
func (t Token) History() HistoryID { return HistoryID(fmt.Sprintf("%.6x", sha256.Sum256([]byte(t)))) }

// Descent is how a history came of its parent.
type Descent string

// The kinds of descent. The zero value is a cluster's first history, or one from before they were recorded.
const (
	// Successor was asked for by a person, and ends the histories that it replaces.
	Successor Descent = "successor"
	// Copy changes nothing for its source.
	Copy Descent = "copy"
	// Gap and Rollback are branches of the backups alone. The cluster and its epoch are the same, and its writer
	// could not show that it had the parent's history, or showed that it had not.
	Gap      Descent = "gap"
	Rollback Descent = "rollback"
)

// Origin says where a history comes from.
type Origin struct {
	Descent Descent `json:"descent,omitempty"`
	// Parent is empty for data from a file, and Left is the parent's last revision that this history has.
	Parent HistoryID `json:"parent,omitempty"`
	Left   int64     `json:"left,omitempty"`
	// First is the revision that the history begins at.
	First int64 `json:"first,omitempty"`
	// Request is the mark of the one-time request that founded a cluster beside other backups.
	Request string `json:"request,omitempty"`
}

// Seamless reports whether the history goes on from its parent's last revision, with no jump.
func (o Origin) Seamless() bool { return o.Descent == Successor && o.First == o.Left }

// RequestMark stands for a request's ID, in a token and in the store.
func RequestMark(id string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(id))) }

// From returns the token of a new epoch. A token carries its origin because every release passes tokens on whole:
// a new field could not be used while a member is down, which is just when a recovery is needed.
func (t Token) From(o Origin) Token {
	return Token(fmt.Sprintf("%s.%s.%d.%d.x%s.x%s", t, o.Descent, o.Left, o.First, o.Parent, o.Request))
}

// Origin is zero for a token that has none.
func (t Token) Origin() (o Origin) {
	var random string
	if _, err := fmt.Sscan(strings.ReplaceAll(string(t), ".", " "), &random, &o.Descent, &o.Left, &o.First, &o.Parent, &o.Request); err != nil {
		return Origin{}
	}
	o.Parent, o.Request = o.Parent[1:], o.Request[1:]
	return o
}
