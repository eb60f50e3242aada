package lifecycle_test

import (
	"errors"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

const token, nextToken member.Token = "first", "second"

var (
	template  = member.Template{Version: "3.7.4", DrainDelay: 2 * time.Second}
	nextEpoch = member.Epoch{}.After(token)
)

func addressOf(name member.Name) member.Address {
	return member.Address{Host: string(name), Port: member.DefaultPort}
}

// fakeSurroundings are a story's etcd, disk and peers.
type fakeSurroundings struct {
	members member.Peers
	leader  member.ID
	// is has the word that `set` last gave each member. It is "healthy" at first.
	is map[member.Name]string

	running  member.RunID
	exit     lifecycle.Exit
	hasWAL   bool
	staged   member.Token
	free     int64
	clients  int
	returned lifecycle.Found
	endedBy  int64
	commit   uint64
	slow     bool
}

func newSurroundings(leads bool) fakeSurroundings {
	f := fakeSurroundings{leader: 2, is: map[member.Name]string{}, free: 1 << 30, clients: 1}
	for i := range 3 {
		name := member.NameFor("m", i)
		f.members = append(f.members, member.Peer{ID: member.ID(i + 1), Name: name, PeerURL: addressOf(name).PeerURL()})
	}
	if leads {
		f.leader = 1
	}
	return f
}

func (f *fakeSurroundings) set(t *testing.T, name member.Name, words []string) {
	for _, word := range words {
		switch word {
		case "healthy", "leaderless", "loading", "silent", "late", "frozen", "copying", "down", "announced", "next-epoch", "other-cluster", "writer", "fenced":
			f.is[name] = word
		case "leader":
			f.leader = member.ID(name[len(name)-1] - '0' + 1)
		case "crashed":
			f.running, f.exit = "", lifecycle.Exit{Fault: member.Crashed, Detail: "exit status 2"}
		case "corrupt":
			f.running, f.exit = "", lifecycle.Exit{Fault: member.Corrupt, Detail: "walpb: crc mismatch"}
		case "removed":
			f.members = f.members[1:]
		case "wiped":
			f.hasWAL = false
		case "slow", "fast":
			f.slow = word == "slow"
		case "committed":
			f.commit++
		case "put-back":
			f.hasWAL, f.returned = true, lifecycle.Found{ID: 1, ClusterID: 0xc1, Bytes: 1 << 20}
		case "fence", "no-fence":
			f.endedBy = map[string]int64{"fence": 1}[word]
		case "staged":
			f.staged = nextToken
		case "nearly-full":
			f.free = 1 << 20
		case "no-clients":
			f.clients = 0
		default:
			t.Fatalf("unknown word %q", word)
		}
	}
}

func (f *fakeSurroundings) look(now time.Time) lifecycle.Looked {
	return lifecycle.Looked{At: now, HasWAL: f.hasWAL, Free: f.free, Returned: f.returned}
}

func (f *fakeSurroundings) status() lifecycle.Status {
	return lifecycle.Status{ClusterID: 0xc1, ID: 1, Leader: f.leader, Term: 5, Commit: f.commit, Version: template.Version, DBSize: 100 << 20, DBSizeInUse: 100 << 20}
}

func (f *fakeSurroundings) check(now time.Time) lifecycle.Checked {
	c := lifecycle.Checked{Run: f.running, At: now, Alive: true}
	switch is := f.is["m-0"]; is {
	case "loading", "silent", "late", "frozen", "copying":
		c.Alive, c.Copying, c.Effort.Frozen = false, is == "copying", is == "frozen"
	case "leaderless":
		c.Status = new(f.status())
		c.Status.Leader = 0
	default:
		c.Status, c.Members = new(f.status()), f.members
	}
	return c
}

func (f *fakeSurroundings) measure(now time.Time) lifecycle.Measured {
	figures := lifecycle.Measured{Run: f.running, At: now, Sync: time.Millisecond}
	if f.slow {
		figures.Sync = 200 * time.Millisecond
	}
	return figures
}

func (f *fakeSurroundings) reports(agents []member.Address) (reports []*member.Report) {
	for _, agent := range agents {
		name := member.Name(agent.Host)
		r := &member.Report{
			Name: name, State: member.Serving, Redialled: true,
			OnDisk:  member.OnDisk{HasData: true, Token: token},
			Process: member.Process{Running: true, Version: template.Version},
			Raft:    member.Raft{ID: member.ID(name[len(name)-1] - '0' + 1), Leader: f.leader, Term: 5, Members: f.members},
			Speed:   member.Speed{Pace: member.Pace{Sync: time.Millisecond}},
		}
		switch f.is[name] {
		case "down":
			r = nil
		case "leaderless":
			r.State, r.Leader = member.Isolated, 0
		case "announced":
			r.Turn = member.TurnAnnounced
		case "fenced":
			r.State, r.Superseded = member.Removed, true
		case "writer":
			r.BacksUp, r.Backup = true, &member.BackupReport{}
		case "next-epoch":
			r.Token, r.Epoch = nextToken, nextEpoch
		case "other-cluster":
			r.Token, r.Epoch = "foreign", member.Epoch{Number: 8}.After("its own")
		}
		reports = append(reports, r)
	}
	return reports
}

func (f *fakeSurroundings) perform(now time.Time, work lifecycle.Work) (result lifecycle.Result) {
	switch work := work.(type) { // Any other just succeeds.
	case lifecycle.Look:
		if work.Version == "3.7.99" {
			result.Err = errors.New("there is no binary of etcd 3.7.99")
		}
	case lifecycle.Ask:
		result.Peers = f.reports(work.Agents)
	case lifecycle.Launch:
		f.running, f.hasWAL, f.exit = work.Run, true, lifecycle.Exit{}
	case lifecycle.Stop:
		if work.Mode != lifecycle.UntilRemoved {
			f.running = ""
		}
	case lifecycle.AskStore:
		result.EndedBy = f.endedBy
	case lifecycle.SetAside:
		f.hasWAL, f.returned = false, lifecycle.Found{}
	case lifecycle.HandOff:
		f.leader = work.To
	}
	result.Disk, result.Staged, result.Exit, result.Clients, result.Status = f.look(now), f.staged, f.exit, f.clients, f.status()
	return result
}
