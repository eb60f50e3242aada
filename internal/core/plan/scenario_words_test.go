package plan_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func must[T any](t *testing.T, parse func(string) (T, error), arg datadriven.CmdArg) T {
	value, err := parse(arg.SingleVal(t))
	if err != nil {
		t.Fatalf("%s: %v", arg.Key, err)
	}
	return value
}

func (s *story) setSpec(t *testing.T, args []datadriven.CmdArg) {
	for _, arg := range args {
		switch arg.Key {
		case "replicas":
			s.want.Replicas = must(t, strconv.Atoi, arg)
		case "nodes":
			s.nodes = must(t, strconv.Atoi, arg)
		case "heal-after":
			s.want.HealAfter = must(t, time.ParseDuration, arg)
		case "leave-first":
			s.want.LeaveFirst = must(t, strconv.ParseBool, arg)
		case "paused":
			s.want.Paused = must(t, strconv.ParseBool, arg)
		case "majority-zone":
			s.want.MajorityZone = member.Zone(arg.SingleVal(t))
		case "leader-zone":
			s.want.LeaderZone = member.Zone(arg.SingleVal(t))
		case "zones", "node-zones":
			s.want.Zones, s.want.Pinned = nil, arg.Key == "zones"
			for _, zone := range arg.Vals {
				s.want.Zones = append(s.want.Zones, member.Zone(zone))
			}
		default:
			s.setRarerSpec(t, arg)
		}
	}
}

func fail(home *plan.Home, fault member.Fault, detail string) {
	r := home.Report
	r.State, r.Fault, r.Detail, r.Running, r.Leader = member.Failed, fault, detail, fault == member.Wedged, 0
}

func block(home *plan.Home, kind plan.ProblemKind, message string) {
	home.Report, home.Ready, home.Node, home.Problem = nil, false, "", plan.Problem{Kind: kind, Message: message}
}

// events are the words of `set` that take no value.
var events = map[string]func(*plan.Home){
	"outdated":     func(h *plan.Home) { h.Drift = plan.NeedsRestart },
	"resized":      func(h *plan.Home) { h.Drift = plan.NeedsResize },
	"current":      func(h *plan.Home) { h.Drift = plan.Current },
	"misfit":       func(h *plan.Home) { h.Misfit = "its storage class is slow, not fast" },
	"fits":         func(h *plan.Home) { h.Misfit = "" },
	"retiring":     func(h *plan.Home) { h.Retiring = true },
	"stopping":     func(h *plan.Home) { h.Stopping = true },
	"ready":        func(h *plan.Home) { h.Ready = true },
	"no-instance":  func(h *plan.Home) { h.Instance = "" },
	"new-claim":    func(h *plan.Home) { h.Damage = "its claim was replaced" },
	"unreachable":  func(h *plan.Home) { h.Report, h.Ready = nil, false },
	"bad-image":    func(h *plan.Home) { block(h, plan.BadTemplate, "the image cannot be pulled") },
	"unplaceable":  func(h *plan.Home) { block(h, plan.Unplaceable, "no node matches.") },
	"crowded":      func(h *plan.Home) { block(h, plan.Crowded, "every node has a member.") },
	"stuck":        func(h *plan.Home) { block(h, plan.Stuck, "its volume does not attach") },
	"pod-starting": func(h *plan.Home) { block(h, plan.NoProblem, "its pod is starting"); h.Problem.Passing = true },
	"no-pod-yet":   func(h *plan.Home) { block(h, plan.BadTemplate, "its pod is yet to be made"); h.Problem.Passing = true },
	"passing":      func(h *plan.Home) { h.Problem.Passing = true },
	"rejected":     func(h *plan.Home) { fail(h, member.Rejected, "flag provided but not defined: -x") },
	"crashed":      func(h *plan.Home) { fail(h, member.Crashed, "signal: killed") },
	"none-to-join": func(h *plan.Home) { fail(h, member.Crashed, member.NoneToJoin) },
	"wedged":       func(h *plan.Home) { fail(h, member.Wedged, "etcd does not answer") },
	"disk-full":    func(h *plan.Home) { fail(h, member.DiskFull, "no space left on device") },
	"port-in-use":  func(h *plan.Home) { fail(h, member.PortInUse, "bind: address already in use") },
	"corrupt":      func(h *plan.Home) { fail(h, member.Corrupt, "walpb: crc mismatch") },
	"rolled-back":  func(h *plan.Home) { fail(h, member.RolledBack, "tocommit(90) is out of range") },
	"newer-data":   func(h *plan.Home) { fail(h, member.NewerData, "invalid downgrade") },
	"foreign":      func(h *plan.Home) { h.Report.Token, h.Report.HasData = "another", true },
	"unlabelled":   func(h *plan.Home) { h.Report.Token, h.Report.HasData = "", true },
	"announced":    func(h *plan.Home) { h.Report.Turn = member.TurnAnnounced },
	"wants-turn": func(h *plan.Home) {
		h.Report.Turn, h.Report.Detail = member.TurnWanted, "waiting for its turn to stop: that leaves 1 of 3 voters healthy, and a quorum is 2"
	},
	"wiped": func(h *plan.Home) {
		h.Report, h.Problem = &member.Report{Name: h.Name, State: member.Waiting, OnDisk: member.OnDisk{Disk: "wiped"}}, plan.Problem{}
	},
	"blank": func(h *plan.Home) { // The disk as it was before its grant.
		h.Report = &member.Report{Name: h.Name, State: member.Waiting, OnDisk: member.OnDisk{Disk: member.DiskID(h.Name)}}
	},
}

func (s *story) set(t *testing.T, home *plan.Home, args []datadriven.CmdArg) {
	for _, arg := range args {
		switch event, known := events[arg.Key]; {
		case known:
			event(home)
		case arg.Key == "state":
			s.setState(home, member.State(arg.SingleVal(t)))
		case arg.Key == "node":
			home.Node = arg.SingleVal(t)
		case arg.Key == "down-for":
			home.DownFor = must(t, time.ParseDuration, arg)
		case arg.Key == "granted-for":
			home.Report.GrantedFor = must(t, time.ParseDuration, arg)
		case arg.Key == "healthy-for":
			home.Report.HealthyFor = must(t, time.ParseDuration, arg)
		case arg.Key == "leader-for":
			home.Report.LeaderFor = must(t, time.ParseDuration, arg)
		default:
			setRarer(t, home.Report, arg)
		}
	}
}

// setState has etcd run on the member's own data, which for a home that is no member is a former one's.
func (s *story) setState(home *plan.Home, state member.State) {
	view := plan.NewView(s.seen)
	if home.Report == nil {
		home.Report = &member.Report{
			Name:   home.Name,
			OnDisk: member.OnDisk{Disk: member.DiskID(home.Name), HasData: true, Token: s.seen.Founding.Token},
			Raft:   member.Raft{ID: 0xdead},
		}
		for _, seat := range view.Seats {
			if seat.Name == home.Name && seat.Member() {
				home.Report.ID, home.Report.Members = seat.Peer.ID, view.Members
			}
		}
	}
	r := home.Report
	r.State, r.Fault, r.Detail, r.Turn, r.Running, r.Leader, r.LeaderFor = state, "", "", "", state != member.Removed, 0, 0
	if (r.Healthy() || state == member.CatchingUp) && view.Leader != nil {
		r.Leader, r.LeaderFor = view.Leader.Peer.ID, time.Hour
	}
	home.Problem, home.Stopping = plan.Problem{}, false
}
