package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"quorate.dev/quorate/internal/core/forecast"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// TestScenarios runs the stories in testdata, whose commands docs/simulator.md lists.
// Run it with -rewrite to regenerate them, and read the difference.
func TestScenarios(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := &story{}
		datadriven.RunTest(t, path, s.run)
	})
}

// story is a cluster in which every step succeeds, except as the scenario has arranged.
type story struct {
	want plan.Spec
	seen plan.Observation
	// fate is what `set` does to a member whenever it starts on the current spec.
	fate map[member.Name][]datadriven.CmdArg
	// nodes is how many homes can be placed. Zero is any number.
	nodes int
}

const everyone member.Name = "all"

func (s *story) run(t *testing.T, d *datadriven.TestData) string {
	switch d.Cmd {
	case "empty":
		*s = story{want: plan.Spec{Prefix: "main", Replicas: 3}, fate: map[member.Name][]datadriven.CmdArg{}}
		s.setSpec(t, d.CmdArgs)
	case "cluster":
		d.Cmd = "empty"
		s.run(t, d)
		s.settle(t)
		s.fillIn()
		if s.settle(t); len(s.want.Zones) == 0 {
			return "ok: " + string(plan.NewView(s.seen).Leader.Name) + " leads"
		}
		return s.show()
	case "want":
		s.setSpec(t, d.CmdArgs)
	case "set":
		for _, home := range s.homes(t, d.CmdArgs[0].Key) {
			s.set(t, home, d.CmdArgs[1:])
		}
	case "on-start":
		s.fate[member.Name(d.CmdArgs[0].Key)] = d.CmdArgs[1:]
		return "ok"
	case "elect":
		s.elect(s.homes(t, d.CmdArgs[0].Key)[0].Report.ID)
	case "forget":
		s.forget(t, d.CmdArgs[0].Key)
	case "step":
		return s.step(t) + "\n" + describe(plan.Next(s.want, s.seen))
	case "settle":
		return s.settle(t)
	case "show":
		return s.show()
	default:
		s.runRarer(t, d)
	}
	return describe(plan.Next(s.want, s.seen))
}

func describe(decision plan.Decision) string {
	if decision.Verdict == plan.Act {
		return decision.String() + "\n  " + decision.Message
	}
	return decision.String()
}

func (s *story) settle(t *testing.T) string {
	var lines []string
	for range forecast.MaxSteps {
		if decision := plan.Next(s.want, s.seen); decision.Step == nil {
			return strings.Join(append(lines, decision.String()), "\n")
		}
		lines = append(lines, s.step(t))
	}
	t.Fatalf("the planner never stops:\n%s", strings.Join(lines, "\n"))
	return ""
}

// step takes one step, and notes how many failures the cluster then tolerates if that has changed.
func (s *story) step(t *testing.T) string {
	decision := plan.Next(s.want, s.seen)
	if decision.Step == nil {
		t.Fatalf("there is no step to take: %s", decision)
	}
	before := plan.NewView(s.seen).Resilience().Members
	s.seen = forecast.Apply(s.seen, decision.Step)
	s.spreadOld()
	switch step := decision.Step.(type) {
	case plan.Restart:
		s.meetFate(t, step.Name)
	case plan.DeliverGrants:
		for _, delivery := range step.Grants {
			s.meetFate(t, delivery.To)
		}
	case plan.CreateHomes:
		for i := max(s.nodes, len(s.seen.Homes)-len(step.Homes)); s.nodes > 0 && i < len(s.seen.Homes); i++ {
			s.set(t, &s.seen.Homes[i], []datadriven.CmdArg{{Key: "crowded"}})
		}
	}
	line := fmt.Sprintf("%s: %s", decision.Step, decision.Message)
	if after := plan.NewView(s.seen).Resilience().Members; after != before {
		line += fmt.Sprintf(" [tolerates %d]", after)
	}
	return line
}

func (s *story) meetFate(t *testing.T, name member.Name) {
	s.set(t, s.homes(t, string(name))[0], slices.Concat(s.fate[everyone], s.fate[name]))
}

// homes resolves "all", or names joined by commas.
func (s *story) homes(t *testing.T, names string) []*plan.Home {
	var homes []*plan.Home
	for i, home := range s.seen.Homes {
		if member.Name(names) == everyone || slices.Contains(strings.Split(names, ","), string(home.Name)) {
			homes = append(homes, &s.seen.Homes[i])
		}
	}
	if len(homes) <= strings.Count(names, ",") {
		t.Fatalf("not all of %s exist", names)
	}
	return homes
}

// elect gives every isolated member a leader.
func (s *story) elect(leader member.ID) {
	for _, r := range s.seen.Reports() {
		if r != nil && r.State == member.Isolated {
			r.State, r.Leader = member.Serving, leader
		}
	}
}

// forget loses the founding record, or a home.
func (s *story) forget(t *testing.T, what string) {
	if what == "founding" {
		s.seen.Founding = nil
		return
	}
	for _, home := range s.homes(t, what) {
		home.Name = ""
	}
	s.seen.Homes = slices.DeleteFunc(s.seen.Homes, func(home plan.Home) bool { return home.Name == "" })
}

func (s *story) show() string {
	view := plan.NewView(s.seen)
	var lines []string
	for _, seat := range view.Seats {
		role := "no member"
		switch {
		case view.Leader != nil && seat.Name == view.Leader.Name:
			role = "leader"
		case seat.Voter():
			role = "follower"
		case seat.Member():
			role = "learner"
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %-9s %-13s %s", seat.Name, role, seat.State(), seat.Zone)))
	}
	r := view.Resilience()
	summary := fmt.Sprintf("tolerates: members=%d nodes=%d", r.Members, r.Nodes)
	if !r.Unzoned {
		summary += fmt.Sprintf("; fatal zones: %v", r.FatalZones)
	}
	return strings.Join(append(lines, summary), "\n")
}
