package display

import (
	"cmp"
	"fmt"
	"strings"

	"quorate.dev/quorate/internal/core/member"
)

func span(s member.Span) string {
	if s.Prefix {
		return "keys under " + s.Key.String()
	}
	return s.Key.String()
}

// prefixHint keeps a forgotten flag from passing for an all-clear.
func prefixHint(s member.Span) string {
	if s.Prefix {
		return ""
	}
	return "\nThat is the one key. For all that begin with it, use --prefix " + shellWord(s.Key) + "."
}

func size(c member.Content) string {
	if c.Lease != 0 {
		return Bytes(int64(c.Size)) + ", leased"
	}
	return Bytes(int64(c.Size))
}

// value has the escapes that a key has.
func value(c member.Content) string {
	if c.Value == nil {
		return "(too large to show)"
	}
	return member.Key(c.Value).String()
}

// withValues is a table with one more column, if values were asked for. That is not padded, since it may be long.
func withValues(q member.Inquiry, header []string, rows [][]string, values []string) string {
	if len(rows) == 0 {
		return ""
	} else if !q.Values {
		return Table(header, rows) + "\n"
	}
	for i := range rows {
		rows[i] = append(rows[i], "")
	}
	lines := strings.Split(Table(append(header, "VALUE"), rows), "\n")
	for i, value := range values {
		lines[i+1] = strings.TrimRight(strings.TrimSuffix(lines[i+1], "-")+value, " ")
	}
	return strings.Join(lines, "\n") + "\n"
}

// History is the result of `history`.
func History(q member.Inquiry, result member.TaskResult) string {
	var rows [][]string
	values := make([]string, len(result.Changes))
	for i, c := range result.Changes {
		user, what, key := member.Key(c.User).String(), "delete", c.Key.String()
		switch {
		case c.Kind == member.ChangeEpoch && c.Left == c.Revision:
			what, key = fmt.Sprint("epoch ", c.Epoch), "(a switchover, which changed no key)"
		case c.Kind == member.ChangeEpoch:
			what, key = fmt.Sprint("epoch ", c.Epoch), fmt.Sprintf("(every key is restored to revision %d)", c.Left)
		case c.Kind == member.ChangePut:
			what, values[i] = "put "+size(c.Content), value(c.Content)
		case c.Keys > 0:
			what, key = "delete "+Count(c.Keys, "key"), key+"…"
		}
		if c.LeaseEnded {
			what += ", as a lease ended"
		}
		rows = append(rows, []string{fmt.Sprint(c.Revision), c.Time.UTC().Format(milliseconds), user, what, key})
	}
	summary := fmt.Sprintf("The log was searched from %s to %s.", point(result.Since), point(result.Point))
	switch {
	case result.More:
		summary = fmt.Sprintf("For earlier changes, add --revision %d.", result.Changes[0].Revision-1)
	case result.Point.Revision == 0 && len(rows) == 0:
		summary = "The log has no change at all in that time; `quorate backup list` shows what there is."
	case result.Point.Revision == 0:
		summary = "The log has no other change in that time."
	case len(rows) == 0:
		summary = fmt.Sprintf("No change to %s was found. %s%s", span(q.Span), summary, prefixHint(q.Span))
	}
	return withValues(q, []string{"REVISION", "TIME", "USER", "CHANGE", "KEY"}, rows, values) + withNotes(result, summary)
}

// Entries is the result of `get`.
func Entries(q member.Inquiry, result member.TaskResult) string {
	var rows [][]string
	var values []string
	summary := fmt.Sprintf("%s at %s.", Count(result.Keys, "key"), point(result.Point))
	for i, e := range result.Entries {
		rows = append(rows, []string{e.Key.String(), fmt.Sprint(e.Created), fmt.Sprint(e.Modified), fmt.Sprint(e.Version), size(e.Content)})
		if values = append(values, value(e.Content)); result.More && i == len(result.Entries)-1 {
			summary += " For the next, add --after " + shellWord(e.Key) + "."
		}
	}
	return withValues(q, []string{"KEY", "CREATED", "MODIFIED", "VERSION", "SIZE"}, rows, values) + withNotes(result, summary)
}

// differenceTable names a key that comes, one that changes and one that goes.
func differenceTable(q member.Inquiry, differences []member.Difference, comes, changes, goes string) string {
	var rows [][]string
	var values []string
	for _, d := range differences {
		row, shown := []string{changes, d.Key.String(), "", ""}, []string{}
		for i, side := range []*member.Entry{d.Before, d.After} {
			if side == nil {
				row[0] = []string{comes, goes}[i]
			} else {
				row[2+i], shown = size(side.Content), append(shown, value(side.Content))
			}
		}
		rows, values = append(rows, row), append(values, strings.Join(shown, " → "))
	}
	return withValues(q, []string{"CHANGE", "KEY", "BEFORE", "AFTER"}, rows, values)
}

// Differences is the result of `diff`.
func Differences(q member.Inquiry, result member.TaskResult) string {
	summary := fmt.Sprintf("%s changed between %s and %s.", Count(result.Keys, "key"), point(result.Since), point(result.Point))
	if result.Keys == 0 {
		summary += prefixHint(q.Span)
	} else if result.More {
		summary += " For the next, add --after " + shellWord(result.Differences[len(result.Differences)-1].Key) + "."
	}
	return differenceTable(q, result.Differences, "created", "changed", "deleted") + withNotes(result, summary)
}

// Undone is the result of `undo`, and of its dry run.
func Undone(command, cluster string, q member.Inquiry, result member.TaskResult) string {
	u, target, dry := result.Undo, cmp.Or(q.Onto, q.Span.Key), q.Rate == 0
	goal := fmt.Sprintf("%s what it was at %s", q.Span.Key, point(result.Point))
	if q.Onto != "" {
		goal = fmt.Sprintf("%s what %s was at %s", q.Onto, q.Span.Key, point(result.Point))
	}
	counts := fmt.Sprintf("%d created, %d reverted, %d deleted", u.Created, u.Reverted, u.Deleted)
	var lines []string
	if u.Resumed {
		lines = append(lines, fmt.Sprintf("This finishes the undo that began at revision %d, and counts its keys too.", u.Baseline))
	}
	written := u.Created + u.Reverted + u.Deleted
	switch {
	case u.Changed > 0:
		lines = append(lines, fmt.Sprintf("Only in part does this make %s: %s.", goal, counts))
	case written == 0:
		lines = append(lines, fmt.Sprintf("No write is needed to make %s.", goal))
	case dry:
		lines = append(lines, fmt.Sprintf("This would make %s: %s.", goal, counts))
	default:
		lines = append(lines, fmt.Sprintf("Made %s: %s.", goal, counts))
	}
	if u.Leased > 0 {
		lines = append(lines, fmt.Sprintf("Left alone for having a lease, as locks and sessions do: %s. --leased takes those too.", Count(u.Leased, "key")))
	}
	if u.Changed > 0 {
		lines = append(lines, fmt.Sprintf("Left alone for having changed meanwhile: %s. Once this has finished, the same command takes those too.", Count(u.Changed, "key")))
		for _, key := range u.Left {
			lines = append(lines, "  "+key.String())
		}
	}
	switch leased := map[bool]string{true: " --leased"}[q.Leased]; {
	case written == 0:
	case dry:
		lines = append(lines, "", fmt.Sprintf("Nothing was changed. To undo, use --confirm %s in place of --dry-run.", line(cluster)))
	default:
		lines = append(lines, "", fmt.Sprintf("To undo the undo, and whatever else has been written there since:\n  %s --prefix %s --revision %d%s --confirm %s", command, shellWord(target), u.Baseline, leased, line(cluster)))
	}
	table := differenceTable(q, result.Differences, "create", "revert", "delete")
	if result.More {
		table = strings.TrimSuffix(table, "\n") + fmt.Sprintf("… and %d more\n\n", result.Keys-len(result.Differences))
	}
	return table + withNotes(result, lines...)
}
