package register

import (
	"encoding/json"
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// While a record sets no field that needs a capability, it is what the first release wrote, and every
// release may read and rewrite it. Once it does set one, four things keep that field from being lost:
//
//   - Copies are stored in a format that the first release refuses to open.
//   - A later release neither stores nor acts on a record that has a field which it does not know.
//   - Acceptors refuse a proposer that does not list what their record needs.
//   - An agent of the first release with no copy of its own still takes the record, and strips it. So
//     the needs are also written into the document, which that release passes on unread. A record that
//     does not live up to them is known to be stripped.

// storedRecord is a record's JSON, which calls the roster's homes "hosts".
type storedRecord struct {
	plainRecord
	Hosts []plan.Entry `json:"hosts"`
}

type plainRecord Record

// needsKey is where the stored document lists the record's needs.
const needsKey = "needs"

// MarshalJSON implements json.Marshaler. It fails rather than leave a field out.
func (r Record) MarshalJSON() (_ []byte, err error) {
	if r.unknown != nil {
		return nil, r.unknown
	}
	stored := storedRecord{plainRecord(r), r.Homes}
	stored.Homes = nil
	if needs := r.Needs(); len(needs) > 0 {
		if stored.Document, err = withNeeds(r.Document, needs); err != nil {
			return nil, err
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements json.Unmarshaler. A record of a later release can still be shown.
func (r *Record) UnmarshalJSON(data []byte) (err error) {
	var stored storedRecord
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	stored.Homes = stored.Hosts
	*r = Record(stored.plainRecord)
	r.unknown = member.CheckKnown[storedRecord]("the cluster's record", data)
	var mark struct{ Needs []member.Capability }
	if json.Unmarshal(r.Document, &mark) == nil && len(mark.Needs) > 0 {
		r.Lost = member.Without(mark.Needs, member.Needs(r))
		r.Document, err = withNeeds(r.Document, nil)
	}
	return err
}

func withNeeds(document json.RawMessage, needs []member.Capability) (_ json.RawMessage, err error) {
	var fields map[string]json.RawMessage
	if err = json.Unmarshal(document, &fields); err == nil && len(needs) > 0 {
		fields[needsKey], err = json.Marshal(needs)
	} else {
		delete(fields, needsKey)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// Needs lists what a program must have to work from the record, which may be nil.
func (r *Record) Needs() []member.Capability {
	if r == nil {
		return nil
	}
	return slices.Concat(member.Needs(r), r.Lost)
}

// Unknown says why this release must leave the record alone, if it has a later release's fields.
func (r *Record) Unknown() error {
	if r == nil {
		return nil
	}
	return r.unknown
}

// Stripped says what an older release has dropped from the record, if anything.
func (r *Record) Stripped() error {
	if r == nil || r.unknown != nil || len(r.Lost) == 0 {
		return nil //nolint:nilerr // Unknown tells of that.
	}
	return fmt.Errorf("an older release of Quorate has dropped the fields that need %v from the cluster's record; "+
		"upgrade every agent, and run `quorate apply` again with a release that has them", r.Lost)
}
