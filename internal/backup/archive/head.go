package archive

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"quorate.dev/quorate/internal/core/keyspace"
	"quorate.dev/quorate/internal/core/member"
)

// MaxHeadSize is the size limit of a head's content.
const MaxHeadSize = 64 << 10

// ClockSlack is how far ahead of a sound clock a time in the store may lie. One beyond that was read from a clock that had jumped.
const ClockSlack = time.Hour

// MaxBeat is the longest that a live writer leaves its head unwritten.
const MaxBeat = time.Minute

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

	// At is when the head was written. A writer that has a leader writes it at least every Beat.
	At   time.Time     `json:"at,omitzero"`
	Beat time.Duration `json:"beat,omitempty"`
	// Proof lets the next writer show that its cluster has this history.
	Proof Proof `json:"proof,omitzero"`
	// Mark tells the next writer where in its WAL to look for who made the revisions that follow the log.
	Mark keyspace.Mark `json:"mark,omitzero"`
	// InUse is the size of etcd's database when the log was last current, by which a backlog is measured.
	InUse int64 `json:"inUse,omitempty"`
	// Compacted is how far the cluster has dropped its history, and so how far a standby may.
	Compacted int64 `json:"compacted,omitempty"`
	// Minor is the version of the cluster that the snapshot was taken of.
	Minor int `json:"minor,omitempty"`
	// Demoted is set once the cluster has stopped, and the log has its last change.
	Demoted bool `json:"demoted,omitempty"`
	// Secrets changes with the content and the recipients of the newest secrets.
	Secrets string `json:"secrets,omitempty"`
	// Tried is when a scheduled verification last began. One that kills its member is not taken up by the next.
	Tried time.Time `json:"tried,omitzero"`

	Hash     Hash                `json:"hash,omitzero"`
	Verified member.Verification `json:"verified,omitzero"`
}

// Proof identifies the changes of one revision. It is keyed, so that it gives no value away.
type Proof struct {
	Revision int64  `json:"revision"`
	Digest   string `json:"digest"`
}

// ProofOf takes the records of the revision's puts and deletes.
func ProofOf(token member.Token, revision int64, records []byte) Proof {
	return Proof{revision, keyed([]byte(token), records)}
}

func keyed(key, message []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(message)
	return hex.EncodeToString(mac.Sum(nil))
}

// Hash is the live cluster's answer to HashKV.
type Hash struct {
	Revision  int64  `json:"revision"`
	Compacted int64  `json:"compacted"`
	Value     uint32 `json:"value"`
}

// ParseNote reads the content of a head, an origin or another of the small objects.
func ParseNote[T Note](content io.Reader) (note T, err error) {
	if err := json.NewDecoder(io.LimitReader(content, MaxHeadSize)).Decode(&note); err != nil {
		return note, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return note, nil
}

// Note is what the small objects hold, as JSON.
type Note interface {
	Head | Origin | Secrets | Fence | Claim
}
