package member

import (
	"strconv"
	"strings"
	"time"
)

// Issuance identifies the state of a cluster's CAs that a member's certificates were issued from.
// It is a serial number, a dash and a digest.
type Issuance string

// Reached reports whether a member at this stage has come as far as the other. A host can be further: it
// takes up a change as soon as it stores it, and the change may then fail to reach a majority.
func (s Issuance) Reached(other Issuance) bool { return s == other || s.serial() > other.serial() }

func (s Issuance) serial() int {
	text, _, _ := strings.Cut(string(s), "-")
	serial, _ := strconv.Atoi(text)
	return serial
}

// Phase is how far a CA rotation has come. The zero value is "none".
type Phase string

// The phases, in order. Each begins once every member has finished the one before.
const (
	Trusting  Phase = "Trusting"  // members restart to trust both CAs
	Reissuing Phase = "Reissuing" // peers and clients get certificates from the new CA
	Dropping  Phase = "Dropping"  // servers get theirs, and members restart to trust only the new CA
)

// Rotation is the state of a cluster's CAs.
type Rotation struct {
	Issuance Issuance `json:"stage,omitempty"`
	Phase    Phase    `json:"phase,omitempty"`
	// NeedsConsent is set until a person has said that no client relies on the old CA.
	NeedsConsent bool `json:"needsConsent,omitempty"`
	// OldPeerCA is set while peers chain to the CA of an adopted cluster.
	OldPeerCA bool `json:"oldPeerCA,omitempty"`
	// Inherited is the mark of the clients' CA and passwords that came from another cluster's backups.
	Inherited Digest `json:"inherited,omitempty" needs:"Ancestry"`
}

// Sealed is the clients' CA and the key of their passwords, encrypted.
type Sealed struct {
	// Mark changes with the content.
	Mark Digest `json:"mark"`
	Data []byte `json:"data"`
}

// Certificates describes the files that a member has.
type Certificates struct {
	Issuance Issuance `json:"stage,omitempty"`
	// Trust is equal for equal sets of trusted CAs.
	Trust string `json:"trust,omitempty"`
	// Unloaded is set while etcd runs with other CAs than those. It reads them only when it starts.
	Unloaded bool `json:"unloaded,omitempty"`
	// Expiries are by file name.
	Expiries map[string]time.Time `json:"expiries,omitempty"`
}
