//go:build compat

package compat

import (
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/compat/surface"
)

// needless are the beginnings of the fields that are new and have no need, each with why none is lost.
var needless = map[string]string{
	"/v1/record/propose takes .capabilities": "it is how needs are checked",
	"ledger.specNeeds":                       "it raises the ledger's format",

	// Both platforms have one roster type, and each sets only its own fields.
	"/v1/record/propose takes .record.homes[]":         "they are written as hosts",
	"/v1/record/propose takes .record.hosts[].claim:":  "Kubernetes only",
	"/v1/record/propose takes .record.hosts[].parked:": "Kubernetes only",
	"/v1/record/propose takes .record.moving:":         "Kubernetes only",
	"/v1/record/propose takes .record.movesTried.":     "Kubernetes only",
	"ledger.homes[].address.":                          "hosts only",
	"ledger.homes[].returning:":                        "hosts only",
}

// entrusted lists what one program gives another to obey or to keep: the orders, which hold the template,
// the hosts' record, and the ledger. A route that the old agent lacks is left out, since a call to it fails,
// and so is a request for a report, which changes nothing.
func entrusted(w *wire, routes surface.Set) surface.Set {
	set := surface.Set{}
	for line := range w.routes {
		if path, _, takes := strings.Cut(line, " takes "); takes && routes[path] && !strings.HasPrefix(path, "/v1/report") {
			set[line] = true
		}
	}
	for line := range w.documents[slices.IndexFunc(w.documents, func(d document) bool { return d.name == "ledger.Ledger" })].fields {
		set["ledger"+line] = true
	}
	return set
}

// checkNeeds fails for a field that the old programs would drop, and that nothing keeps from them.
func checkNeeds(t *testing.T, before, now *wire) {
	used := map[string]bool{}
	for _, line := range entrusted(before, before.routes).Lacks(entrusted(now, before.routes)) {
		excused := strings.Contains(line, " = ") // A new value of a field, which is not dropped.
		for prefix := range needless {
			if strings.HasPrefix(line, prefix) {
				excused, used[prefix] = true, true
			}
		}
		if !excused {
			t.Errorf("%s is new, and has no `needs` tag; see member.Capability", line)
		}
	}
	for prefix := range needless {
		if !used[prefix] {
			t.Errorf("%s is excused, and is not new", prefix)
		}
	}
	for field, tag := range now.gated {
		if !slices.Contains(member.Capabilities, member.Capability(tag.Get("needs"))) {
			t.Errorf("%s needs %s, which member.Capabilities does not list", field, tag.Get("needs"))
		}
		if !strings.Contains(tag.Get("json"), ",omitzero") && !strings.Contains(tag.Get("json"), ",omitempty") {
			t.Errorf("%s is written even when it is not set, and so an older agent would refuse the whole", field)
		}
	}
}
