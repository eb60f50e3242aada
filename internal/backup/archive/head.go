package archive

import (
	"encoding/json"
	"io"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// MaxHeadSize is the size limit of a head's content.
const MaxHeadSize = 64 << 10

// Head is the one object of a history that is rewritten. It shows when the newest objects have gone
// missing, and carries what the next writer needs. It holds no keys or values, and is never encrypted.
type Head struct {
	// Began is when the history was first written to.
	Began time.Time `json:"began"`
	// Snapshot and Log are the keys of the newest of each.
	Snapshot string `json:"snapshot,omitempty"`
	Log      string `json:"log,omitempty"`
	// Settings identifies the users, roles and recipients under which the snapshot was taken.
	Settings string `json:"settings,omitempty"`
	Label    string `json:"label,omitempty"`
	Gap      string `json:"gap,omitempty"`

	Hash     Hash                `json:"hash,omitzero"`
	Verified member.Verification `json:"verified,omitzero"`
}

// Hash is the live cluster's answer to HashKV.
type Hash struct {
	Revision  int64  `json:"revision"`
	Compacted int64  `json:"compacted"`
	Value     uint32 `json:"value"`
}

// ParseHead reads a head's content.
func ParseHead(content io.Reader) (Head, error) {
	var head Head
	err := json.NewDecoder(io.LimitReader(content, MaxHeadSize)).Decode(&head)
	return head, err
}
