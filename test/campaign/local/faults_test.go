//go:build e2e

package local

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/test/campaign"
)

type victim = v1alpha1.MemberStatus

// The offsets of a member's ports from its client port.
const (
	peerPort  = 1
	agentPort = 3
)

// slowFault is long enough for a verdict.
const slowFault = 10 * time.Second

func (s *site) faults() []campaign.Fault {
	return []campaign.Fault{
		{Name: "kill -9 of etcd", Strike: func(m victim) func() { s.signal(syscall.SIGKILL, m, isEtcd); return nil }},
		{Name: "kill -9 of the agent", Strike: func(m victim) func() { s.signal(syscall.SIGKILL, m, isAgent); return nil }},
		{Name: "SIGTERM", Strike: func(m victim) func() { s.signal(syscall.SIGTERM, m, isAgent); return nil }},
		{Name: "kill -9 of every process", Strike: func(victim) func() { s.signal(syscall.SIGKILL, victim{}, isAny); return nil }},
		{Name: "frozen etcd", Strike: func(m victim) func() { return s.freeze(m, isEtcd) }},
		{Name: "frozen machine", Strike: func(m victim) func() { return s.freeze(m, isAny) }},
		{Name: "cut off from raft", Strike: s.cutRaft},
		{Name: "two-way partition", Strike: s.partition},
		{Name: "one-way partition, sending", Strike: func(m victim) func() {
			ports := s.ports("", peerPort, agentPort)
			return s.drop(fmt.Sprintf("meta skgid %d tcp dport %s", s.group(m), ports), fmt.Sprintf("meta skgid %d tcp sport %s", s.group(m), ports))
		}},
		{Name: "one-way partition, being dialled", Strike: func(m victim) func() { return s.drop("tcp dport " + s.ports(m.Name, peerPort, agentPort)) }},
		{Name: "one link is cut", Strike: func(m victim) func() {
			homes := s.handle.Record().Homes
			i := slices.IndexFunc(homes, func(home plan.Entry) bool { return string(home.Name) == m.Name })
			return s.cutLink(m, victim{Name: string(homes[(i+1)%len(homes)].Name)})
		}},
		{Name: "slow disk", Lasts: slowFault, Strike: func(m victim) func() { return slowDisk(s.t, s.disk(m), 100*time.Millisecond) }},
		{Name: "very slow disk", Lasts: slowFault, Strike: func(m victim) func() { return slowDisk(s.t, s.disk(m), time.Second) }},
		{Name: "slow link", Lasts: slowFault, Strike: func(m victim) func() { return badLink(s.t, s.group(m), 100*time.Millisecond, 0) }},
		{Name: "lossy link", Lasts: slowFault, Strike: func(m victim) func() { return badLink(s.t, s.group(m), 0, 0.3) }},
		{Name: "power-off", Strike: s.powerOff},
		{Name: "full disk", Strike: func(m victim) func() { return s.fillUp(s.disk(m)) }},
		{Name: "wiped disk", Destroys: true, Strike: s.wipe},
	}
}

func (s *site) group(m victim) int {
	return s.firstGroup + must(strconv.Atoi(m.Name[strings.LastIndex(m.Name, "-")+1:]))
}

// isEtcd knows `quorate etcd`, and another release's program.
func isEtcd(argv []string) bool {
	return slices.Index(argv, "etcd") == 1 || len(argv) > 0 && filepath.Base(argv[0]) == "etcd"
}

func isAgent(argv []string) bool { return slices.Index(argv, "run") == 1 }
func isAny([]string) bool        { return true }

// processes are those of one member, or of all. They descend from this site's `quorate up`, and have the member's group.
func (s *site) processes(m victim, match func(argv []string) bool) []procfs.Proc {
	return slices.DeleteFunc(s.descendants(s.PID()), func(process procfs.Proc) bool {
		status, _ := process.NewStatus()
		argv, _ := process.CmdLine()
		group := int(status.GIDs[0])
		return group < s.firstGroup || m.Name != "" && group != s.group(m) || !match(argv)
	})
}

func (s *site) signal(signal syscall.Signal, m victim, match func(argv []string) bool) {
	for _, process := range s.processes(m, match) {
		_ = syscall.Kill(process.PID, signal) // It may have just ended.
	}
}

func (s *site) descendants(pid int) (found []procfs.Proc) {
	for _, list := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))) {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if process, err := procfs.NewProc(must(strconv.Atoi(child))); err == nil {
				found = append(append(found, process), s.descendants(process.PID)...)
			}
		}
	}
	return found
}

func (s *site) freeze(m victim, match func([]string) bool) func() {
	s.signal(syscall.SIGSTOP, m, match)
	return func() { s.signal(syscall.SIGCONT, m, match) }
}

// ports is an nft set of some ports of one member, or of all.
func (s *site) ports(name string, offsets ...int) string {
	ports := []string{"1"}
	for _, host := range s.handle.Record().Homes {
		for _, offset := range offsets {
			if name == "" || string(host.Name) == name {
				ports = append(ports, strconv.Itoa(host.Address.Port+offset))
			}
		}
	}
	return "{ " + strings.Join(ports, ", ") + " }"
}

func (s *site) drop(matches ...string) func() {
	table := fmt.Sprintf("inet fault_%d_%d", s.firstGroup, s.rules.Add(1))
	system(s.t, fmt.Sprintf("table %s {\nchain out {\ntype filter hook output priority 0\n%s drop\n}\n}\n", table, strings.Join(matches, " drop\n")), "nft", "-f", "-")
	return func() { system(s.t, "delete table "+table+"\n", "nft", "-f", "-") }
}

// separate stops both directions of every connection between the member and the others, on some ports.
func (s *site) separate(m victim, offsets ...int) func() {
	all, own := s.ports("", offsets...), s.ports(m.Name, offsets...)
	// The mark is the fault's own, so that a connection outlives it unharmed.
	mark := s.firstGroup<<12 + int(s.rules.Add(1))
	return s.drop(fmt.Sprintf("meta skgid %d tcp dport %s ct mark set %d", s.group(m), all, mark), fmt.Sprintf("ct mark %d", mark), "tcp dport "+own, "tcp sport "+own)
}

// cutLink stops raft between two members.
func (s *site) cutLink(a, b victim) func() {
	mark := s.firstGroup<<12 + int(s.rules.Add(1))
	dials := func(from, to victim) string {
		return fmt.Sprintf("meta skgid %d tcp dport %s ct mark set %d", s.group(from), s.ports(to.Name, peerPort), mark)
	}
	return s.drop(dials(a, b), dials(b, a), fmt.Sprintf("ct mark %d", mark))
}

func (s *site) cutRaft(m victim) func()   { return s.separate(m, peerPort) }
func (s *site) partition(m victim) func() { return s.separate(m, peerPort, agentPort) }

// powerOff closes no connection, so that the others see only silence.
func (s *site) powerOff(m victim) func() {
	port := must(url.Parse(m.ClientURL)).Port()
	reconnect, answer, switchFile := s.partition(m), s.drop("tcp dport "+port, "tcp sport "+port), filepath.Join(s.Dir, "off-"+m.Name)
	write(s.t, switchFile, "")
	s.signal(syscall.SIGKILL, m, isAny)
	return func() {
		_ = os.Remove(switchFile) // An overlapping power-off may have done so.
		reconnect()
		answer()
	}
}

func (s *site) disk(m victim) string { return filepath.Join(s.Dir, "data", m.Name) }

func (s *site) fillUp(dir string) func() {
	heal, err := fillDisk(dir, 0)
	if err != nil && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, fs.ErrNotExist) {
		s.t.Errorf("%s could not be filled: %v", dir, err)
	}
	return heal
}

func (s *site) wipe(m victim) func() {
	entries, _ := os.ReadDir(s.disk(m))
	for _, entry := range entries {
		_ = os.RemoveAll(filepath.Join(s.disk(m), entry.Name())) // What is written meanwhile is part of the fault.
	}
	return nil
}
