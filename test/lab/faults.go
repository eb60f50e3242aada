//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Pod traffic passes the forward hook after Service addresses are rewritten,
// so these rules hold however it was addressed, and on open connections too.
const faultChain = `add table inet fault
add chain inet fault forward { type filter hook forward priority raw; }
`

// CutPeers drops TCP port 2380 to and from a node's pods, until Heal.
func (l *Lab) CutPeers(ctx context.Context, node string) error {
	return l.nft(ctx, node, faultChain+`add rule inet fault forward tcp dport 2380 drop
add rule inet fault forward tcp sport 2380 drop
`)
}

// CutSnapshots drops what a connection to port 2380 carries past its first 100 kB, until Heal.
func (l *Lab) CutSnapshots(ctx context.Context, node string) error {
	return l.nft(ctx, node, faultChain+"flush chain inet fault forward\nadd rule inet fault forward tcp dport 2380 ct original bytes > 100000 drop\n")
}

// Partition drops all traffic between a node's pods and other nodes' pods,
// until Heal. The client, the API server and DNS still reach both sides.
func (l *Lab) Partition(ctx context.Context, node string) error {
	h, err := l.node(node)
	if err != nil {
		return err
	}
	rules := faultChain
	for _, f := range l.families() {
		const rule = "add rule inet fault forward %[1]s %[2]s %[4]s %[1]s %[3]s %[5]s %[1]s %[3]s != %[4]s drop\n"
		rules += fmt.Sprintf(rule, f.nft, "saddr", "daddr", f.pods(h), f.allPods)
		rules += fmt.Sprintf(rule, f.nft, "daddr", "saddr", f.pods(h), f.allPods)
	}
	return l.nft(ctx, node, rules)
}

// Heal undoes CutPeers, CutSnapshots and Partition. It is no error if none is in force.
func (l *Lab) Heal(ctx context.Context, node string) error {
	return l.nft(ctx, node, faultChain+"delete table inet fault\n")
}

func (l *Lab) nft(ctx context.Context, node, script string) error {
	if _, err := l.node(node); err != nil {
		return err
	}
	return l.home.namespace(node).Run(ctx, script, "nft", "-f", "-")
}

// KillProcesses sends SIGKILL to each process on a node, in a pod or not, whose
// command name is name. It returns how many there were.
func (l *Lab) KillProcesses(node, name string) (int, error) {
	pid, err := l.initPID(node)
	if err != nil {
		return 0, err
	}
	// The node's own /proc lists its PID namespace and nothing else.
	proc := fmt.Sprintf("/proc/%d/root/proc", pid)
	if first, own := namespaceOf(proc+"/1"), namespaceOf(fmt.Sprint("/proc/", pid)); own == "" || first != own {
		return 0, fmt.Errorf("node %s is still booting: wait for PowerOn to return", node)
	}
	processes, err := filepath.Glob(filepath.Join(proc, "[0-9]*"))
	if err != nil {
		return 0, fmt.Errorf("list the processes of %s: %w", node, err)
	}
	killed := 0
	for _, dir := range processes {
		hit, err := killIfNamed(dir, name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ESRCH) {
			return killed, fmt.Errorf("kill %s on %s: %w", name, node, err)
		}
		if hit {
			killed++
		}
	}
	return killed, nil
}

// namespaceOf identifies the PID namespace of a /proc entry, or is empty if that cannot be read.
func namespaceOf(dir string) string {
	id, err := os.Readlink(filepath.Join(dir, "ns", "pid"))
	if err != nil {
		return ""
	}
	return id
}

// killIfNamed signals through the open /proc directory, which names one process for good.
func killIfNamed(dir, name string) (hit bool, err error) {
	process, err := os.Open(dir)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, process.Close()) }()
	command, err := os.ReadFile(filepath.Join(dir, "comm"))
	const kept = 15 // bytes of a command name that the kernel keeps
	if err != nil || strings.TrimSuffix(string(command), "\n") != name[:min(len(name), kept)] {
		return false, err
	}
	err = unix.PidfdSendSignal(int(process.Fd()), unix.SIGKILL, nil, 0)
	return err == nil, err
}
