//go:build linux

package nspawn

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"quorate.dev/quorate/test/local"
)

// Disk is where every machine finds its data disk.
const Disk = "/dev/data"

// localSeedOnly keeps cloud-init from looking for any metadata service.
const localSeedOnly = "datasource_list: [NoCloud]\nnetwork: {config: disabled}\nlocale: false\n"

// Machine has a system disk, a data disk, and a network namespace with two addresses.
type Machine struct {
	Number int

	t    testing.TB
	dir  string
	disk string
	boot *boot
}

// New returns a machine that is switched off. It is removed when the test ends.
func New(t testing.TB, number int) *Machine {
	t.Helper()
	m := &Machine{Number: number, t: t, dir: t.TempDir()}
	must(t, "sh", "-ec", `ip netns add "$0"
		ip link add "$0" type veth peer name eth0 netns "$0" address "$4"
		ip link set "$0" master "$1" up
		ip -n "$0" address add "$2/24" dev eth0
		ip -n "$0" address add "$3/64" dev eth0 nodad
		ip -n "$0" link set lo up
		ip -n "$0" link set eth0 up`, m.name(), bridge, IPv4(number), IPv6(number), fmt.Sprintf("02:00:00:00:00:%02d", number))
	t.Cleanup(m.remove)
	m.NewDataDisk()
	m.NewSystemDisk()
	return m
}

func (m *Machine) name() string { return fmt.Sprint("host-", m.Number) }

// Path is where a file of the system disk is outside the machine.
func (m *Machine) Path(inside string) string { return filepath.Join(m.dir, "root", inside) }

// NewDataDisk gives the machine, which must be off, a blank disk.
func (m *Machine) NewDataDisk() {
	m.t.Helper()
	image := filepath.Join(m.t.TempDir(), "disk")
	must(m.t, "truncate", "--size=1G", image)
	m.disk = must(m.t, "losetup", "--find", "--show", image)
	// A device that is detached while it is open lasts until it is closed, so none outlives the tests.
	held, err := os.Open(m.disk)
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { _ = held.Close() })
	must(m.t, "losetup", "--detach", m.disk)
}

// SwapDataDisks is for two machines that are off.
func (m *Machine) SwapDataDisks(other *Machine) { m.disk, other.disk = other.disk, m.disk }

// NewSystemDisk gives the machine, which must be off, a Debian that has never booted.
func (m *Machine) NewSystemDisk() {
	m.t.Helper()
	_, _ = run("umount", m.Path("")) // There is none the first time.
	layers, err := os.MkdirTemp(m.dir, "")
	if err != nil {
		m.t.Fatal(err)
	}
	must(m.t, "mkdir", "-p", m.Path(""), layers+"/upper", layers+"/work")
	must(m.t, "mount", "-t", "overlay", "-o", fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work", os.Getenv(RootVariable), layers), "overlay", m.Path(""))
	must(m.t, "cp", "/etc/hosts", m.Path("etc/hosts"))
	m.Write("etc/machine-id", fmt.Sprintf("%032d\n", m.Number))
	m.Write("etc/cloud/cloud.cfg.d/99-local-seed.cfg", localSeedOnly)
	m.Write("etc/cloud/cloud-init.disabled", "")
}

// Write puts a file on the system disk.
func (m *Machine) Write(inside, content string) {
	m.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(m.Path(inside)), 0o755), os.WriteFile(m.Path(inside), []byte(content), 0o644)); err != nil {
		m.t.Fatal(err)
	}
}

// Copy puts a file or a directory on the system disk, and follows links as scp does.
func (m *Machine) Copy(from, inside string) {
	m.t.Helper()
	must(m.t, "cp", "-RLT", from, m.Path(inside))
}

// BootWith switches the machine on with a file of user data. Later boots do without cloud-init, which is slow.
func (m *Machine) BootWith(userData string) (await func()) {
	m.t.Helper()
	m.Write("var/lib/cloud/seed/nocloud/meta-data", "instance-id: "+m.name()+"\n")
	m.Copy(userData, "var/lib/cloud/seed/nocloud/user-data")
	must(m.t, "rm", m.Path("etc/cloud/cloud-init.disabled"))
	m.PowerOn()
	return func() {
		m.t.Helper()
		local.Eventually(m.t, "cloud-init on "+m.name(), func() bool {
			_, err := os.Stat(m.Path("var/lib/cloud/instances/" + m.name() + "/boot-finished"))
			return err == nil
		})
		m.Run("cloud-init status --wait --long || { cat /var/log/cloud-init-output.log; false; }")
		m.Write("etc/cloud/cloud-init.disabled", "")
	}
}

// Try runs a shell script in the machine, as root.
func (m *Machine) Try(script string) (string, error) {
	init, err := m.boot.init()
	if err != nil {
		return "", err
	}
	return run("nsenter", "--all", "--target", init, "--", "env", "-i", "PATH=/usr/sbin:/usr/bin", "sh", "-ec", script)
}

// Run is Try for a script that must succeed.
func (m *Machine) Run(script string) string {
	m.t.Helper()
	out, err := m.Try(script)
	if err != nil {
		m.t.Fatal(err)
	}
	return out
}

// Refused is Try for a script that must fail, and say the phrase.
func (m *Machine) Refused(script, phrase string) {
	m.t.Helper()
	if out, err := m.Try(script); err == nil || !strings.Contains(out, phrase) {
		m.t.Fatalf("%s did not fail with %q:\n%s", script, phrase, out)
	}
}

// Unplug drops all traffic to and from the machine, until Plug.
func (m *Machine) Unplug() { m.t.Helper(); must(m.t, "ip", "link", "set", m.name(), "nomaster") }

// Plug undoes Unplug.
func (m *Machine) Plug() { m.t.Helper(); must(m.t, "ip", "link", "set", m.name(), "master", bridge) }

// Beside returns a command line that runs a program of the tests' in the machine's network.
func (m *Machine) Beside(argv ...string) []string {
	return append([]string{"nsenter", "--net=/run/netns/" + m.name(), "--"}, argv...)
}

// Journal is what the agent's unit has logged since the system disk was new, one message to a line.
func (m *Machine) Journal() string {
	out, _ := run("journalctl", "--directory", m.Path("var/log/journal"), "--unit=quorate-agent", "--output=cat", "--all")
	return out
}

func (m *Machine) remove() {
	if m.t.Failed() {
		var story []string
		for line := range strings.Lines(m.Journal()) {
			if !strings.Contains(line, `"caller":`) { // That is etcd's.
				story = append(story, line)
			}
		}
		console, _ := run("tail", "-n", "5", filepath.Join(m.dir, "console"))
		m.t.Logf("%s:\n%s\n%s", m.name(), console, strings.Join(story[max(0, len(story)-30):], ""))
	}
	m.PowerOff()
	must(m.t, "sh", "-ec", `umount "$1"; ip link delete "$0"; ip netns delete "$0"`, m.name(), m.Path(""))
}
