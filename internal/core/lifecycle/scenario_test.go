package lifecycle_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

// TestScenarios runs the stories in testdata, whose commands docs/simulator.md lists.
// Run it with -rewrite to regenerate them, and read the difference.
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, new(story).run)
	})
}

// story is the member m-0 of three. Every call returns at once and well, except as the scenario has arranged.
type story struct {
	fakeSurroundings
	member *lifecycle.Member
	config member.Config
	stored lifecycle.Stored
	lives  int

	began, now, wake time.Time
	// calls have yet to return. Those of a kind that is held wait.
	calls []lifecycle.Call
	held  []string
	lines []string
	// shown is the member's state as last printed.
	shown string
	gate  lifecycle.Gate
}

func (s *story) run(t *testing.T, d *datadriven.TestData) string {
	s.began, s.lines = s.now, nil
	var words []string
	for _, arg := range d.CmdArgs {
		words = append(words, arg.String())
	}
	switch d.Cmd {
	case "empty", "serving":
		s.begin(d.Cmd == "serving", slices.Contains(words, "pod"), slices.Contains(words, "leader"))
	case "set":
		s.set(t, member.Name(words[0]), words[1:])
		s.tick()
	case "order":
		s.step(lifecycle.Ordered{Ticket: 1, Order: s.order(t, d)})
	case "sigterm":
		s.step(lifecycle.Terminated{})
	case "sigint":
		s.step(lifecycle.Interrupted{})
	case "reboot":
		s.boot()
	case "hold":
		s.held = words
	case "wait":
		s.wait(duration(t, words[0]))
	case "stand-still":
		s.now = s.now.Add(duration(t, words[0]))
		s.set(t, "m-0", words[1:])
	default:
		t.Fatalf("unknown command %q", d.Cmd)
	}
	s.drain()
	return cmp.Or(strings.Join(s.lines, "\n"), "nothing")
}

func duration(t *testing.T, text string) time.Duration {
	length, err := time.ParseDuration(text)
	if err != nil {
		t.Fatal(err)
	}
	return length
}

func (s *story) begin(serving, pod, leader bool) {
	*s = story{fakeSurroundings: newSurroundings(leader), config: member.Config{Name: "m-0", Address: addressOf("m-0")}}
	s.now, s.stored = time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC), lifecycle.Stored{}.Afresh("disk")
	if s.began = s.now; pod {
		s.config.Template = &template
	}
	if s.boot(); serving {
		s.step(lifecycle.Ordered{Order: member.GrantOrder{Grant: member.Grant{Disk: "disk", Token: token, Members: s.members}, Template: &template}})
		s.wait(time.Minute)
		s.lines = []string{s.shown}
	}
}

// boot starts an agent on what the last one stored.
func (s *story) boot() {
	s.lives++
	s.running, s.calls, s.gate = "", nil, lifecycle.GateClosed
	s.stored, _ = lifecycle.Recall(s.stored, nil, s.hasWAL, "fresh-disk")
	s.member = lifecycle.New(s.config, s.stored, fmt.Sprint("life-", s.lives, "-"), s.now)
	s.step(lifecycle.Tick{})
}

func (s *story) wait(length time.Duration) {
	for end := s.now.Add(length); s.now.Before(end); {
		s.drain()
		second := s.now.Truncate(time.Second).Add(time.Second)
		if s.wake.After(s.now) && s.wake.Before(second) {
			s.now = s.wake
			s.step(lifecycle.Tick{})
		} else {
			s.now = second
			s.tick()
		}
	}
}

// tick is what the agent does once a second.
func (s *story) tick() {
	if s.is["m-0"] == "late" {
		s.step(lifecycle.AnsweredLate{Run: s.running, At: s.now.Add(-2 * time.Second), Status: new(s.status()), Members: s.members})
	}
	s.step(s.check(s.now))
	s.step(s.look(s.now))
	s.step(s.measure(s.now))
	if agents, follow := s.member.Followed(); follow {
		s.step(lifecycle.Heard{Peers: s.reports(agents)})
	}
}

// drain lets calls return until none is left that can.
func (s *story) drain() {
	for {
		i := slices.IndexFunc(s.calls, func(call lifecycle.Call) bool {
			_, awaits := call.Work.(lifecycle.AwaitExit)
			return !slices.Contains(s.held, reflect.TypeOf(call.Work).Name()) && (!awaits || s.running == "")
		})
		if i < 0 {
			return
		}
		call := s.calls[i]
		s.calls = slices.Delete(s.calls, i, i+1)
		result := s.perform(s.now, call.Work)
		s.step(s.check(s.now))
		s.step(lifecycle.Returned{Call: call.ID, Result: result})
	}
}

func (s *story) step(event lifecycle.Event) {
	ready := s.member.Step(s.now, event)
	if s.calls, s.wake = append(s.calls, ready.Calls...), ready.Wake; ready.Stored != nil {
		s.stored = *ready.Stored
	}
	for _, line := range ready.Log {
		s.say("log: %s", line.Text)
	}
	for _, answer := range ready.Answers {
		s.say("answer: %v", cmp.Or(answer.Err, error(lifecycle.Refusal("ok"))))
	}
	if shown := s.describe(ready.Exit); shown != s.shown {
		s.shown = shown
		s.say("%s", shown)
	}
	if ready.Gate != "" && ready.Gate != s.gate {
		s.gate = ready.Gate
		s.say("gate: %s", ready.Gate)
	}
	for _, call := range ready.Calls {
		if stop, stops := call.Work.(lifecycle.Stop); stops {
			s.say("stop: %s", stop.Mode)
		}
	}
}

func (s *story) describe(exits bool) string {
	r := s.member.Report(s.now)
	parts := []string{string(r.State)}
	if errand, stage := s.member.Doing(); errand != lifecycle.Idle {
		parts = append(parts, fmt.Sprintf("%s/%s", errand, stage))
	}
	for word, holds := range map[string]bool{"turn=" + string(r.Turn): r.Turn != "", "votes": r.Votes, "exits": exits, "writes-backups": s.member.BackupDuty(s.now) != nil} {
		if holds {
			parts = append(parts, word)
		}
	}
	slices.Sort(parts[1:])
	if r.Detail != "" {
		parts = append(parts, "("+r.Detail+")")
	}
	return strings.Join(parts, " ")
}

// say leaves out what a command has printed already, so that a retry shows once.
func (s *story) say(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !slices.ContainsFunc(s.lines, func(line string) bool { return strings.HasSuffix(line, "s  "+text) }) {
		s.lines = append(s.lines, fmt.Sprintf("%s  %s", s.now.Sub(s.began), text))
	}
}

func (s *story) order(t *testing.T, d *datadriven.TestData) member.Order {
	self, fence, next := s.member.Report(s.now), member.Fence{}, template
	d.MaybeScanArgs(t, "term", &fence.Term)
	d.MaybeScanArgs(t, "generation", &fence.Generation)
	d.MaybeScanArgs(t, "version", &next.Version)
	if d.HasArg("backups") {
		next.Backup = &member.Backup{}
	}
	grant := member.Grant{Disk: self.Disk, Token: token, Members: s.members}
	if d.HasArg("other-disk") {
		grant.Disk = "another"
	}
	order, known := map[string]member.Order{
		"found":       member.GrantOrder{Grant: grant, Template: &next},
		"restart":     member.RestartOrder{Fence: fence, Run: self.Run, Template: next},
		"drain":       member.DrainOrder{Fence: fence, ID: self.ID, For: time.Minute},
		"retire":      member.DrainOrder{Fence: fence, ID: self.ID, Final: true},
		"resume":      member.ResumeOrder{ID: self.ID},
		"defragment":  member.DefragmentOrder{Fence: fence, ID: self.ID},
		"downgrade":   member.DowngradeOrder{Fence: fence},
		"set-aside":   member.SetAsideOrder{Disk: self.Disk},
		"park":        member.ShutdownOrder{Fence: fence, Keep: true},
		"wake":        member.WakeOrder{Fence: fence},
		"seal":        member.SealOrder{Token: token, Request: "a"},
		"lift":        member.LiftOrder{Token: token},
		"supersede":   member.SupersedeOrder{Epoch: nextEpoch},
		"start-epoch": member.StartEpochOrder{Grant: member.Grant{Token: nextToken, Epoch: nextEpoch, Staged: true, Members: s.members[:1]}, Template: &next},
	}[d.CmdArgs[0].Key]
	if !known {
		t.Fatalf("unknown order %q", d.CmdArgs[0].Key)
	}
	return order
}
