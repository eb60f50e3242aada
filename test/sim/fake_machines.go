package sim

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/register"
)

// listed are the dedicated hosts that the spec names.
func (w *world) listed() []plan.Entry {
	return slices.DeleteFunc(slices.Clone(w.store.Homes), func(entry plan.Entry) bool { return entry.Retiring && !entry.Returning })
}

// listMachines is a person who edits spec.hosts: all but one stay, up to spec.replicas, and new ones fill the rest.
func (w *world) listMachines(but member.Name) {
	spec := w.store.spec
	listed := slices.DeleteFunc(w.listed(), func(entry plan.Entry) bool { return entry.Name == but })
	wanted := cmp.Or(spec.Replicas, len(w.listed()))
	for listed = listed[:min(len(listed), wanted)]; len(listed) < wanted; w.store.NextOrdinal++ {
		listed = append(listed, plan.Entry{Name: member.NameFor(spec.Prefix, w.store.NextOrdinal), Zone: pick(w, zones...)})
		w.addHome(&listed[len(listed)-1], spec, fakeTemplate{})
	}
	w.editRecord(func(record *register.Record) error { return record.SetMachines(listed) })
}

func (w *world) editRecord(edit func(*register.Record) error) {
	record := register.Record{Roster: w.store.Roster, Dedicated: w.dedicated}
	if err := edit(&record); err != nil {
		w.logf("a person is told: %v", err)
	}
	w.store.Roster = record.Roster
}

// replace is `quorate member replace` or, for a machine that is gone, another in its place in the list.
func (h *fakeHome) replace() {
	switch {
	case h.old:
	case h.dedicated && (h.lost() || h.oneIn(2)):
		h.listMachines(h.name)
	default:
		h.editRecord(func(record *register.Record) error { return record.Replace(h.name) })
	}
}
