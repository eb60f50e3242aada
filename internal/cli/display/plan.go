package display

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/conditions"
	"quorate.dev/quorate/internal/core/forecast"
	"quorate.dev/quorate/internal/core/plan"
)

// Plan is what would change in the spec, the steps that would follow, and what the result would survive.
func Plan(preview cluster.Preview, outlook forecast.Outlook) string {
	var text strings.Builder
	name := strong.Render(line(preview.Proposed.Name))
	if preview.Current == nil {
		fmt.Fprintf(&text, "%s does not exist yet.\n", name)
	} else if changes := Changes(preview.Current, preview.Proposed.Spec); len(changes) == 0 {
		fmt.Fprintf(&text, "The spec of %s would not change.\n", name)
	} else {
		fmt.Fprintf(&text, "The spec of %s would change:\n  %s\n", name, strings.Join(changes, "\n  "))
	}
	if founding := preview.Observation.Founding; founding != nil && founding.Progress.Version != "" && founding.Progress.Version != preview.Spec.Version {
		fmt.Fprintf(&text, "\netcd goes %s -> %s.\n", line(founding.Progress.Version), strings.Join(founding.Path(preview.Spec.Version), " -> "))
	}
	if len(outlook.Steps) > 0 {
		text.WriteString("\nSteps, each once the last has succeeded:\n")
	}
	width := 0
	for _, decision := range outlook.Steps {
		width = max(width, len(decision.Step.String()))
	}
	for i, decision := range outlook.Steps {
		fmt.Fprintf(&text, "%3d. %-*s  %s\n", i+1, width, line(decision.Step.String()), faint.Render(line(decision.Message)))
	}
	switch end := outlook.End; {
	case end.Verdict != plan.Settled:
		fmt.Fprintf(&text, "\nIt would then %s: %s (%s)\n", wary.Render(string(end.Verdict)), line(end.Message), end.Reason)
	case end.Reason == plan.ReasonStandby:
		text.WriteString("\nAfterwards it is a standby, and serves no client.\n")
	case end.Reason == plan.ReasonScaledToZero:
		text.WriteString("\nAfterwards every member is stopped, and its data is kept.\n")
	default:
		survives := "the loss of " + Count(outlook.After.Members, "member")
		if outlook.After.Members == 0 {
			survives = "no loss of a member"
		}
		fmt.Fprintf(&text, "\nAfterwards it survives %s.\n", survives)
		if !outlook.After.Unzoned {
			_, zones := conditions.ZoneReport(outlook.After)
			fmt.Fprintf(&text, "Zones: %s.\n", line(zones))
		}
	}
	return text.String()
}

// Changes has one line for each field that differs. Dropping a restore that is over changes nothing.
func Changes(current *v1alpha1.EtcdCluster, to v1alpha1.EtcdClusterSpec) []string {
	from := current.Spec
	if over := current.Status.Restore; to.Restore == nil && from.Restore != nil && over != nil && over.ID == from.Restore.ID {
		from.Restore = nil
	}
	before, after := flatten(from), flatten(to)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var changes []string
	for _, path := range slices.Sorted(maps.Keys(all)) {
		switch was, is := before[path], after[path]; {
		case was == is:
		case was == "":
			changes = append(changes, good.Render(line(fmt.Sprintf("+ %s: %s", path, is))))
		case is == "":
			changes = append(changes, bad.Render(line(fmt.Sprintf("- %s: %s", path, was))))
		default:
			changes = append(changes, wary.Render(line(fmt.Sprintf("~ %s: %s -> %s", path, was, is))))
		}
	}
	return changes
}

func flatten(spec v1alpha1.EtcdClusterSpec) map[string]string {
	flat := map[string]string{}
	var walk func(path string, value json.RawMessage)
	walk = func(path string, value json.RawMessage) {
		var fields map[string]json.RawMessage
		if json.Unmarshal(value, &fields) != nil {
			flat[path] = string(value)
		}
		for name, field := range fields {
			walk(path+"."+name, field)
		}
	}
	if encoded, err := json.Marshal(spec); err == nil {
		walk("spec", encoded)
	}
	return flat
}
