package archive

import (
	"crypto/hmac"
	"fmt"

	"quorate.dev/quorate/internal/core/member"
)

// Origin is written once, before anything else of a history. One of format 1 has none.
type Origin struct {
	member.Origin
	// Branch is how many branches the epoch's backups had before this one.
	Branch int64 `json:"branch,omitempty"`
	// Ends are the epochs that this one has ended.
	Ends []member.HistoryID `json:"ends,omitempty"`
}

// Self is an epoch: its first history, and that one's origin.
type Self struct {
	History
	Origin Origin
}

// SelfOf returns a cluster's present epoch.
func SelfOf(token member.Token, epoch member.Epoch) Self {
	self := Self{History: HistoryOf(token, epoch), Origin: Origin{Origin: token.Origin()}}
	for _, former := range epoch.Former {
		self.Origin.Ends = append(self.Origin.Ends, former.History())
	}
	return self
}

// Secrets is what a successor that has only the store needs to end an epoch, and to serve its clients. It is
// written only if it is encrypted.
type Secrets struct {
	Token   member.Token  `json:"token"`
	Epoch   member.Epoch  `json:"epoch"`
	Bequest member.Sealed `json:"bequest,omitzero"`
}

// Fence says that a successor has ended an epoch or, under another name, that a person has taken that back.
type Fence struct {
	By int64 `json:"by"`
	// MAC shows that a member of the cluster wrote it. Whoever can only write to the store cannot stop a cluster.
	MAC string `json:"mac"`
}

// FenceKey and LiftKey name the fence of one epoch, and its lifting.
func FenceKey(lineage string, id member.HistoryID) string {
	return fmt.Sprintf("cluster-%s/ended/%s", lineage, id)
}

// LiftKey is described at FenceKey.
func LiftKey(lineage string, id member.HistoryID) string {
	return fmt.Sprintf("cluster-%s/lifted/%s", lineage, id)
}

// NewFence signs the content of the object at a key, with the cluster's member.Epoch.Secret.
func NewFence(key string, by int64, secret []byte) Fence {
	return Fence{by, keyed(secret, fmt.Append(nil, key, "\n", by))}
}

// Genuine reports whether a member wrote the fence, and for this key.
func (f Fence) Genuine(key string, secret []byte) bool {
	return hmac.Equal([]byte(f.MAC), []byte(NewFence(key, f.By, secret).MAC))
}

// UndoKey starts the keys that say how an undo stands. It is keyed, so that it gives no prefix away.
func UndoKey(token member.Token, epoch member.Epoch, revision int64, undo member.Inquiry) string {
	request := fmt.Appendf(nil, "%d %q %q %t", revision, undo.Span.Key, undo.Onto, undo.Leased)
	return fmt.Sprintf("cluster-%s/undo/%.16s-", HistoryOf(token, epoch).Lineage, keyed([]byte(token), request))
}
