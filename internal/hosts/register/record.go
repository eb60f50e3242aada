package register

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/sys/durable"
	"quorate.dev/quorate/internal/wire/pki"
)

// MaxRecordSize is the size limit of a stored copy.
const MaxRecordSize = 2 << 20

// Record is all that is decided about a cluster.
type Record struct {
	// Identity is random, and tells the record from another cluster's on a disk that was attached by mistake.
	Identity string `json:"identity,omitempty"`
	// Dedicated is set where the hosts are machines that the spec lists, and not ports on loopback.
	Dedicated bool `json:"dedicated,omitempty"`
	// Generation counts the changes to Document.
	Generation int64 `json:"generation"`
	// Document is the EtcdCluster. Agents pass it on unread, and work from Spec and Template.
	Document json.RawMessage `json:"document"`
	Spec     plan.Spec       `json:"spec"`
	Template member.Template `json:"template"`
	// RolledOut is the revision that every member was last seen to run.
	RolledOut member.Digest `json:"rolledOut,omitempty"`

	// ExtraNames are for the members' certificates.
	ExtraNames []string `json:"extraNames,omitempty"`
	// Authority is nil until the CAs first change. Each host has those that the cluster was made with.
	Authority pki.Authority   `json:"authority,omitempty"`
	Rotation  member.Rotation `json:"rotation,omitzero"`

	plan.Roster

	// Keepers are the agents of which a majority must store a change. They follow etcd's voters.
	Keepers Keepers `json:"keepers"`
	// FormerKeepers is set while Keepers change. A majority of each is then needed.
	FormerKeepers Keepers `json:"formerKeepers,omitempty"`
	// KeepersSince is the ballot at which Keepers were first proposed.
	KeepersSince Ballot `json:"keepersSince,omitempty"`

	// Lost are the needs of the fields that an older release has dropped. Whoever restores them clears it.
	Lost []member.Capability `json:"-"`
	// unknown is set if the stored record has fields that this value lacks.
	unknown error
}

func (r *Record) clone() Record {
	clone := *r
	clone.Homes, clone.Keepers, clone.FormerKeepers = slices.Clone(r.Homes), slices.Clone(r.Keepers), slices.Clone(r.FormerKeepers)
	return clone
}

// groups are the sets of agents of which each needs a majority.
func (r *Record) groups() []Keepers {
	if len(r.FormerKeepers) == 0 {
		return []Keepers{r.Keepers}
	}
	return []Keepers{r.Keepers, r.FormerKeepers}
}

// foreignTo reports whether there are two records, and they are of different clusters.
func (r *Record) foreignTo(other *Record) bool {
	return r != nil && other != nil && r.Identity != other.Identity
}

// Begin completes a cluster's first record, which every one of its hosts must store.
func (r *Record) Begin() {
	r.Identity, r.Keepers = cmp.Or(r.Identity, member.Random[string]()), nil
	for _, host := range r.Homes {
		r.Keepers = append(r.Keepers, Keeper{Address: host.Address})
	}
}

// everyone lists the keepers and the other hosts, which hold copies that do not count.
func (r *Record) everyone() []member.Address {
	all := slices.Concat(r.Keepers, r.FormerKeepers).Addresses()
	for _, host := range r.Homes {
		all = append(all, host.Address)
	}
	return distinct(all)
}

func distinct(addresses []member.Address) []member.Address {
	var result []member.Address
	for _, address := range addresses {
		if !slices.Contains(result, address) {
			result = append(result, address)
		}
	}
	return result
}

// Ballot orders attempts to change the record. Zero is "none".
type Ballot uint64

// Copy is the record as one agent, or one cluster directory, holds it.
type Copy struct {
	Format int `json:"format"`
	// Life is set in an agent's copy.
	Life Life `json:"life,omitempty"`
	// Promised is the ballot below which the agent accepts nothing.
	Promised Ballot `json:"promised,omitempty"`
	// Accepted is the ballot of Record.
	Accepted Ballot  `json:"accepted,omitempty"`
	Record   *Record `json:"record,omitempty"`
}

// Supersedes reports whether the copy is a newer one of the other's cluster, or is whole where the other
// was stripped, or the other holds no record.
func (c Copy) Supersedes(other Copy) bool {
	if c.Record == nil || c.Record.foreignTo(other.Record) {
		return false
	}
	whole := c.Record.Stripped() == nil && other.Record.Stripped() != nil
	return other.Record == nil || c.Accepted > other.Accepted || c.Accepted == other.Accepted && whole
}

// ReadCopy reads a stored copy.
func ReadCopy(path string) (Copy, error) {
	data, err := durable.ReadFile(path, MaxRecordSize)
	if err != nil {
		return Copy{}, err
	}
	var stored Copy
	err = json.Unmarshal(data, &stored)
	switch {
	case stored.Format > member.ExactFormat:
		return Copy{}, fmt.Errorf("%s has format %d: %w", path, stored.Format, durable.ErrNewerFormat)
	case err != nil:
		return Copy{}, fmt.Errorf("%s is damaged: %w", path, err)
	case stored.Format < 1:
		return Copy{}, fmt.Errorf("%s is damaged: it names no format", path)
	}
	return stored, nil
}

// Write stores the copy.
func (c Copy) Write(path string) error {
	c.Format = member.FormatFor(c.Record.Needs())
	data, err := json.MarshalIndent(c, "", "  ")
	if err == nil {
		err = durable.WriteFile(path, data)
	}
	if err != nil {
		return fmt.Errorf("store the cluster's record: %w", err)
	}
	return nil
}
