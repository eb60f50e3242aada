package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"quorate.dev/quorate/internal/core/member"
)

// SpaceUse is the result of `usage`.
func SpaceUse(result member.TaskResult, quota int64) string {
	use := result.Usage
	var rows [][]string
	row := func(name string, a member.Amounts, what string) {
		rows = append(rows, []string{name, fmt.Sprint(a.Keys), Bytes(a.LiveBytes), Bytes(a.HistoryBytes), fmt.Sprint(a.LeasedKeys), fmt.Sprint(a.Writes), what})
	}
	var add func(h member.Holding, indent string)
	add = func(h member.Holding, indent string) {
		what := h.Kind.String()
		if h.Namespace != "" {
			what += " in " + h.Namespace.String()
		}
		row(indent+cmp.Or(h.Prefix.String(), "(all)"), h.Amounts, what)
		for _, child := range h.Children {
			add(child, indent+"  ")
		}
		if h.Rest != (member.Amounts{}) {
			row(indent+"  (the rest)", h.Rest, "")
		}
	}
	add(use.Tree, "")
	header := []string{"PREFIX", "KEYS", "LIVE", "HISTORY", "LEASED", "WRITES", "KUBERNETES"}
	if last := len(header) - 1; !slices.ContainsFunc(rows, func(row []string) bool { return row[last] != "" }) {
		header = header[:last]
		for i := range rows {
			rows[i] = rows[i][:last]
		}
	}
	largest := ranking("LARGEST KEYS", "SIZE", use.Largest, func(k member.KeyUse) string { return Bytes(k.Bytes) })
	busiest := ranking("BUSIEST KEYS", "WRITES", slices.DeleteFunc(slices.Clone(use.Busiest), func(k member.KeyUse) bool { return k.Writes < 2 }), func(k member.KeyUse) string { return fmt.Sprint(k.Writes) })
	return Table(header, rows) + largest + busiest + withNotes(result, "",
		fmt.Sprintf("As %s has it at revision %d. Its file takes %s of the %s quota. Writes count from revision %d on.",
			result.Source, result.Point.Revision, Bytes(result.Bytes), Bytes(quota), use.Compacted+1))
}

func ranking(title, figure string, keys []member.KeyUse, value func(member.KeyUse) string) string {
	const shown = 5
	var rows [][]string
	for _, key := range keys[:min(len(keys), shown)] {
		rows = append(rows, []string{key.Key.String(), value(key)})
	}
	if len(rows) == 0 {
		return ""
	}
	return "\n" + Table([]string{title, figure}, rows)
}

// shellWord is a key as it can be pasted into a command.
func shellWord(key member.Key) string {
	return "'" + strings.ReplaceAll(key.String(), "'", `\x27`) + "'"
}
