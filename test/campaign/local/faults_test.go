//go:build e2e

package local

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/campaign"
)

type victim = v1alpha1.MemberStatus

// The offsets of a member's ports from its client port.
const (
	peerPort  = 1
	agentPort = 3
)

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
		{Name: "power-off", Strike: s.powerOff},
		{Name: "full disk", Strike: s.fillDisk},
		{Name: "wiped disk", Destroys: true, Strike: s.wipe},
	}
}

func (s *site) group(m victim) int {
	return s.firstGroup + must(strconv.Atoi(m.Name[strings.LastIndex(m.Name, "-")+1:]))
}

func isEtcd(argv []string) bool  { return slices.Index(argv, "etcd") == 1 }
func isAgent(argv []string) bool { return slices.Index(argv, "run") == 1 }
func isAny([]string) bool        { return true }

// signal reaches the processes of one member, or of all. They are those that descend from this site's
// `quorate up` and have the member's group.
func (s *site) signal(signal syscall.Signal, m victim, match func(argv []string) bool) {
	for _, process := range s.descendants(s.PID()) {
		status, _ := process.NewStatus()
		argv, _ := process.CmdLine()
		if group := int(status.GIDs[0]); group >= s.firstGroup && (m.Name == "" || group == s.group(m)) && match(argv) {
			_ = syscall.Kill(process.PID, signal) // It may have just ended.
		}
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
	s.system(fmt.Sprintf("table %s {\nchain out {\ntype filter hook output priority 0\n%s drop\n}\n}\n", table, strings.Join(matches, " drop\n")), "nft", "-f", "-")
	return func() { s.system("delete table "+table+"\n", "nft", "-f", "-") }
}

// separate stops both directions of every connection between the member and the others, on some ports.
func (s *site) separate(m victim, offsets ...int) func() {
	all, own := s.ports("", offsets...), s.ports(m.Name, offsets...)
	// The mark is the fault's own, so that a connection outlives it unharmed.
	mark := s.firstGroup<<12 + int(s.rules.Add(1))
	return s.drop(fmt.Sprintf("meta skgid %d tcp dport %s ct mark set %d", s.group(m), all, mark), fmt.Sprintf("ct mark %d", mark), "tcp dport "+own, "tcp sport "+own)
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

func (s *site) fillDisk(m victim) func() {
	resize := func(size string) error { return syscall.Mount("", s.disk(m), "", syscall.MS_REMOUNT, "size="+size) }
	// A disk cannot shrink below what it holds, and that may grow in between.
	for range 5 {
		var stat syscall.Statfs_t
		if syscall.Statfs(s.disk(m), &stat) == nil && resize(strconv.FormatInt(max(1, int64(stat.Blocks-stat.Bfree))*stat.Bsize, 10)) == nil {
			return func() { _ = resize("2G") }
		}
	}
	s.t.Errorf("the disk of %s could not be filled", m.Name)
	return nil
}

func (s *site) wipe(m victim) func() {
	entries, _ := os.ReadDir(s.disk(m))
	for _, entry := range entries {
		_ = os.RemoveAll(filepath.Join(s.disk(m), entry.Name())) // What is written meanwhile is part of the fault.
	}
	return nil
}
