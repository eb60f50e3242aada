package campaign

import (
	"testing"
	"time"
)

func TestHistoryCheck(t *testing.T) {
	at := func(sent time.Duration, made call) call {
		made.key, made.sent, made.answered = "k", sent, sent+1
		return made
	}
	write := func(value string) call { return call{writes: true, value: value, known: true} }
	failed := func(value string) call { return call{writes: true, value: value} }
	read := func(value string) call { return call{value: value, known: true} }
	for name, c := range map[string]struct {
		history []call
		sound   bool
	}{
		"in order":                      {[]call{at(0, read("")), at(10, write("a")), at(20, read("a"))}, true},
		"a stale read":                  {[]call{at(0, write("a")), at(10, write("b")), at(20, read("a"))}, false},
		"a lost write":                  {[]call{at(0, write("a")), at(10, read(""))}, false},
		"a failed write that is late":   {[]call{at(0, failed("a")), at(10, write("b")), at(20, read("b")), at(30, read("a"))}, true},
		"a failed write that is undone": {[]call{at(0, failed("a")), at(10, read("a")), at(20, read(""))}, false},
		"a read from the future":        {[]call{at(0, read("a")), at(10, failed("a"))}, false},
	} {
		if verdict := checkHistory(c.history); (verdict == "") != c.sound {
			t.Errorf("%s: %q", name, verdict)
		}
	}
}
