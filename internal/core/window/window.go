// Package window reads the stretch of the day in which routine work may run.
package window

import (
	"errors"
	"slices"
	"strings"
	"time"
)

// Window is a daily stretch of time in UTC, such as "02:00-04:00" or "Sat,Sun 23:00-01:00". The days are
// those on which it opens. The empty window is always open.
type Window string

var errWindow = errors.New(`write it in UTC as 02:00-04:00, or with days as "Sat,Sun 02:00-04:00"`)

type hours struct {
	days         []time.Weekday
	opens, lasts time.Duration
}

func (w Window) parse() (hours, error) {
	var h hours
	times := string(w)
	if days, rest, found := strings.Cut(times, " "); found {
		times = rest
		for name := range strings.SplitSeq(days, ",") {
			day := slices.Index([]string{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"}, name)
			if day < 0 {
				return h, errWindow
			}
			h.days = append(h.days, time.Weekday(day))
		}
	}
	fromText, toText, _ := strings.Cut(times, "-")
	from, fromErr := time.Parse("15:04", fromText)
	to, toErr := time.Parse("15:04", toText)
	if fromErr != nil || toErr != nil {
		return h, errWindow
	}
	h.opens = time.Duration(from.Hour())*time.Hour + time.Duration(from.Minute())*time.Minute
	if h.lasts = to.Sub(from); h.lasts <= 0 {
		h.lasts += 24 * time.Hour
	}
	return h, nil
}

// Check says what is wrong with the window.
func (w Window) Check() error {
	if w == "" {
		return nil
	}
	_, err := w.parse()
	return err
}

// Open reports whether the time is inside the window.
func (w Window) Open(at time.Time) bool {
	h, err := w.parse()
	if err != nil {
		return w == ""
	}
	shifted := at.UTC().Add(-h.opens)
	opened := shifted.Truncate(24 * time.Hour)
	return shifted.Sub(opened) < h.lasts && (h.days == nil || slices.Contains(h.days, opened.Weekday()))
}
