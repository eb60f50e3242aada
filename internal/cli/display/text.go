// Package display writes clusters for people: tables, progress and plans. It does no other I/O.
package display

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

var (
	strong = lipgloss.NewStyle().Bold(true)
	faint  = lipgloss.NewStyle().Faint(true)
	good   = lipgloss.NewStyle().Foreground(lipgloss.Green)
	wary   = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	bad    = lipgloss.NewStyle().Foreground(lipgloss.Red)
)

// Plain makes text from users or from etcd safe for a terminal. It keeps line breaks.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' {
			return ' '
		}
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// line is Plain on one line.
func line(text string) string { return Plain(strings.Join(strings.Fields(text), " ")) }

// Table aligns rows under a header. An empty cell shows as a dash.
func Table(header []string, rows [][]string) string {
	widths := make([]int, len(header))
	for _, row := range append([][]string{header}, rows...) {
		for i, cell := range row {
			widths[i] = max(widths[i], lipgloss.Width(cell))
		}
	}
	format := func(row []string) string {
		var text strings.Builder
		for i, cell := range row {
			if cell == "" {
				cell = "-"
			}
			text.WriteString(cell + strings.Repeat(" ", widths[i]-lipgloss.Width(cell)+2))
		}
		return strings.TrimRight(text.String(), " ")
	}
	lines := []string{faint.Render(format(header))}
	for _, row := range rows {
		lines = append(lines, format(row))
	}
	return strings.Join(lines, "\n") + "\n"
}

// Count is a number and its noun, such as "1 member" or "3 members".
func Count[N ~int | ~int32 | ~int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Bytes is a size in binary units.
func Bytes(n int64) string {
	value, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for value >= 1024 && len(units) > 1 {
		value, units = value/1024, units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + " " + units[0]
}

// Milliseconds is a latency.
func Milliseconds(d time.Duration) string {
	return fmt.Sprintf("%.1f ms", float64(d)/float64(time.Millisecond))
}

// tableRow has several gaps between columns, which no sentence has.
var tableRow = regexp.MustCompile(`(\S  +.*){3}`)

// fit cuts a table's rows to the width, and wraps other lines with an indent.
func fit(block string, width int) (lines []string) {
	const indent = "  "
	for text := range strings.SplitSeq(strings.TrimSuffix(block, "\n"), "\n") {
		if lipgloss.Width(text) <= width || width <= len(indent) || tableRow.MatchString(text) {
			lines = append(lines, ansi.Truncate(text, width, "…"))
			continue
		}
		wrapped := lipgloss.Wrap(text, width-len(indent), "")
		lines = append(lines, strings.Split(strings.ReplaceAll(wrapped, "\n", "\n"+indent), "\n")...)
	}
	return lines
}
