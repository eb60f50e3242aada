package archive

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// MaxFinalSize is the size limit of a Final's content, which is a million leases or so.
const MaxFinalSize = 128 << 20

// Final is what a demoted cluster had, and its log has not. It is stored under a name that only the token gives.
type Final struct {
	Revision  int64 `json:"revision"`
	Compacted int64 `json:"compacted"`
	// Index is how far raft's log had come.
	Index uint64 `json:"index"`
	// Buckets are etcd's own, of leases, users and roles.
	Buckets map[string][]Entry `json:"buckets"`
}

// Entry is a key of a bucket, and its value.
type Entry struct {
	Key   []byte `json:"k"`
	Value []byte `json:"v"`
}

// ParseFinal reads a Final's content.
func ParseFinal(content io.Reader) (final Final, err error) {
	if err := json.NewDecoder(io.LimitReader(content, MaxFinalSize)).Decode(&final); err != nil {
		return Final{}, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return final, nil
}

// HistoryIn returns the first history of the epoch that was handed over.
func HistoryIn(handover member.Handover) History {
	return History{Lineage: handover.Lineage, Epoch: handover.Epoch, ID: handover.History}
}

// FinalKey is where a token's Final is.
func FinalKey(handover member.Handover) string {
	return fmt.Sprintf("cluster-%s/demoted/%s-%.12x", handover.Lineage, handover.History, sha256.Sum256([]byte(handover.Token())))
}

// Claim says who goes on from an epoch. It is made only if absent, and never changed or deleted.
type Claim struct {
	// Site is the same for every attempt of one standby.
	Site member.HistoryID `json:"site"`
	// Epoch and History are those of the successor.
	Epoch   int64            `json:"epoch"`
	History member.HistoryID `json:"history"`
	At      time.Time        `json:"at"`
}

// ClaimKey names the claims on an epoch, which count up from zero.
func ClaimKey(epoch History, serial int) string {
	return fmt.Sprintf("cluster-%s/claims/%s-%d", epoch.Lineage, epoch.ID, serial)
}

// ProbeKey names the object by which a store shows that it makes none twice.
func ProbeKey(lineage string) string { return fmt.Sprintf("cluster-%s/claims/probe", lineage) }
