package plan_test

import (
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/core/release"
	"quorate.dev/quorate/internal/core/window"
)

const mebibyte = 1 << 20

// storyTime is a Friday, at noon.
var storyTime = time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)

func mebibytes(t *testing.T, arg datadriven.CmdArg) int64 {
	return int64(must(t, strconv.Atoi, arg)) * mebibyte
}

func (s *story) setRarerSpec(t *testing.T, arg datadriven.CmdArg) {
	switch arg.Key {
	case "version":
		s.want.Version, s.want.Runs.Version = arg.SingleVal(t), arg.SingleVal(t)
	case "flags":
		s.want.Runs.Flags = release.ParseArguments(arg.Vals)
	case "quota":
		s.want.Quota = mebibytes(t, arg)
	case "min-free":
		s.want.Defragmentation.MinFree = mebibytes(t, arg)
	case "window":
		s.want.Defragmentation.Window = window.Window(arg.SingleVal(t))
	case "adopt":
		s.want.Adoption = plan.AdoptionMode(arg.SingleVal(t))
	case "auth":
		s.want.Auth.Enabled, s.want.AuthOff = arg.SingleVal(t) == "on", arg.SingleVal(t) == "off"
	case "users":
		s.want.Auth.Users = nil
		for _, name := range arg.Vals {
			s.want.Auth.Users = append(s.want.Auth.Users, member.User{Name: member.UserName(name)})
		}
	default:
		t.Fatalf("the spec has no %q", arg.Key)
	}
}

// fillIn gives a cluster that has just been founded what real agents would report.
func (s *story) fillIn() {
	for _, r := range s.seen.Reports() {
		if r != nil {
			r.Version, r.Quota, r.CheckedAt, r.StoreRevision, r.DiskFree = s.want.Version, s.want.Quota, storyTime, 100, 10<<30
		}
	}
}

// setRarer has the words for sizes, which are in MiB, and for settings.
func setRarer(t *testing.T, r *member.Report, arg datadriven.CmdArg) {
	switch arg.Key {
	case "size":
		r.DBSize = mebibytes(t, arg)
	case "in-use":
		r.DBSizeInUse = mebibytes(t, arg)
	case "grown":
		r.Grown = member.Growth{Prefix: member.Key(arg.Vals[0]), Bytes: r.DBSize / 2}
	case "disk-free":
		r.DiskFree = mebibytes(t, arg)
	case "started-with":
		r.Settings = &member.OldSettings{Flags: release.ParseArguments(arg.Vals), QuotaBytes: 2 << 30}
	case "settings-pending", "settings-partial":
		r.Settings = &member.OldSettings{Pending: arg.Key == "settings-pending", Partial: true, QuotaBytes: 4 << 30}
	case "alarms":
		r.Alarms = arg.Vals
	case "written":
		r.StoreRevision++
	case "later":
		r.CheckedAt = r.CheckedAt.Add(must(t, time.ParseDuration, arg))
	case "defragment-error":
		r.Defragmented.Error = "the disk is too full"
	default:
		setRarest(t, r, arg)
	}
}

// setRarest has the words for hashes, versions, certificates and speed.
func setRarest(t *testing.T, r *member.Report, arg datadriven.CmdArg) {
	switch arg.Key {
	case "hash", "first-hash":
		order := member.HashOrder{Round: member.RunID(arg.Key), Revision: 100, Second: arg.Key == "hash"}
		r.Hash = member.Hash{HashOrder: order, Sum: uint32(must(t, strconv.Atoi, arg))}
	case "no-hash":
		r.Hash = member.Hash{}
	case "version":
		r.Version = arg.SingleVal(t)
	case "storage":
		r.StorageMinor = must(t, strconv.Atoi, arg)
	case "downgrade":
		r.DowngradeMinor = must(t, strconv.Atoi, arg)
	case "converting":
		r.Converting = true
	case "stage":
		r.Certificates.Issuance = member.Issuance(arg.SingleVal(t))
	case "shed-for":
		r.Slow = member.Slowness{Cause: member.SlowSyncs, Own: 100 * time.Millisecond, Others: time.Millisecond}
		r.Speed, r.State = member.Speed{Slow: r.Slow, SlowFor: must(t, time.ParseDuration, arg), Shed: true}, member.Maintenance
	case "mending", "never-fast", "tolerated":
		r.Mending, r.NeverFast, r.Tolerated = arg.Key == "mending", arg.Key == "never-fast", arg.Key == "tolerated"
	case "unloaded":
		r.Certificates.Unloaded = true
	default:
		t.Fatalf("a member cannot be %q", arg.Key)
	}
}

// runRarer takes the commands for certificates, adoption and the platform.
func (s *story) runRarer(t *testing.T, d *datadriven.TestData) {
	switch d.Cmd {
	case "rotate":
		s.seen.Rotation = member.Rotation{Issuance: "1-a", Phase: member.Trusting, NeedsConsent: true}
	case "room":
		s.seen.Room = map[member.Zone]bool{}
		for _, arg := range d.CmdArgs {
			s.seen.Room[member.Zone(arg.Key)] = arg.SingleVal(t) == "free"
		}
		s.want.Zones, s.want.Pinned = slices.Sorted(maps.Keys(s.seen.Room)), false
	case "place":
		s.homes(t, d.CmdArgs[0].Key)[0].Zone = member.Zone(d.CmdArgs[1].Key)
	case "readdress":
		id := s.homes(t, d.CmdArgs[0].Key)[0].Report.ID
		for _, r := range s.seen.Reports() {
			r.Members[slices.IndexFunc(r.Members, func(peer member.Peer) bool { return peer.ID == id })].PeerURL = d.Input
		}
	case "cut":
		ends := s.homes(t, d.CmdArgs[0].Key)
		ends[0].Report.Unreached, ends[1].Report.Unreached = []member.ID{ends[1].Report.ID}, []member.ID{ends[0].Report.ID}
	case "lead":
		leader := s.homes(t, d.CmdArgs[0].Key)[0].Report.ID
		for _, r := range s.seen.Reports() {
			r.Leader, r.LeaderFor = leader, time.Hour
		}
	case "listed":
		s.seen.Listed = true
	case "rejoin":
		home := s.homes(t, d.CmdArgs[0].Key)[0]
		home.Retiring, home.Returning = true, true
	case "block":
		s.seen.Blockers = append(s.seen.Blockers, plan.Blocker{Verdict: plan.Verdict(d.CmdArgs[0].Key), Reason: "Blocked", Message: d.Input, Holds: d.HasArg("holds"), Explains: d.HasArg("explains")})
	case "unblock":
		s.seen.Blockers = nil
	case "consent":
		s.seen.Rotation.NeedsConsent = false
	case "old":
		s.showOld(must(t, strconv.Atoi, d.CmdArgs[0]), d.HasArg("plain"))
		s.seen.Rotation.OldPeerCA = d.HasArg("peer-ca")
	case "set-old":
		s.setOld(t, d.CmdArgs[0].Key, d.CmdArgs[1:])
	default:
		d.Fatalf(t, "unknown command %q", d.Cmd)
	}
}

// showOld has every agent see a healthy cluster, which etcd-0 leads.
func (s *story) showOld(size int, plain bool) {
	var members member.Peers
	for i := range size {
		name := member.NameFor("etcd", i)
		peer := member.Peer{ID: member.ID(i + 1), Name: name, PeerURL: "https://" + string(name) + ":2380"}
		if plain {
			peer.Listed = member.PlainURL(peer.PeerURL)
		}
		members = append(members, peer)
	}
	for _, r := range s.seen.Reports() {
		r.Old = nil
		for _, peer := range members {
			r.Old = append(r.Old, member.Report{
				Name: peer.Name, State: member.Serving,
				Raft:    member.Raft{ID: peer.ID, ClusterID: 0xc1, Leader: 1, Members: members},
				Process: member.Process{Running: true, Version: s.want.Version},
			})
		}
	}
}

func (s *story) setOld(t *testing.T, name string, args []datadriven.CmdArg) {
	for _, r := range s.seen.Reports() {
		for i := 0; r != nil && i < len(r.Old); i++ {
			for _, arg := range args {
				switch old := &r.Old[i]; {
				case string(old.Name) != name:
				case arg.Key == "unreachable":
					*old = member.Report{State: member.Unreachable, Detail: "http://" + name + ":2379 cannot be used: connection refused"}
				case arg.Key == "state":
					old.State = member.State(arg.SingleVal(t))
				default:
					setRarer(t, old, arg)
				}
			}
		}
	}
}

// spreadOld lets agents that have just started see what the others see of the old members.
func (s *story) spreadOld() {
	reports := s.seen.Reports()
	i := slices.IndexFunc(reports, func(r *member.Report) bool { return r != nil && len(r.Old) > 0 })
	for _, r := range reports {
		if i >= 0 && r != nil {
			r.Old = slices.Clone(reports[i].Old)
		}
	}
}
