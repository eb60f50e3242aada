//go:build linux

// Package nspawn boots Debian machines under systemd-nspawn, on a network that reaches nothing else.
package nspawn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	// RootVariable names the Debian tree that machines boot from. `make hosts-root` makes one.
	RootVariable = "QUORATE_HOSTS_ROOT"
	// Address is that of the tests themselves.
	Address = "172.31.0.1"

	isolated = "QUORATE_HOSTS_ISOLATED"
	bridge   = "site"
	// Machines have the numbers below this.
	maxMachines = 100
)

// IPv4 is an address of the machine with a number.
func IPv4(number int) string { return fmt.Sprint("172.31.0.", number) }

// IPv6 is its other address.
func IPv6(number int) string { return fmt.Sprint("fd00:31::", number) }

// DNSName resolves to its IPv4 address, on every machine and in the tests.
func DNSName(number int) string { return fmt.Sprintf("host-%d.site.test", number) }

// Main runs the tests in network, mount and process namespaces of their own, so that whatever they
// start ends with them. Prepare runs before that, while there is still a network.
func Main(m *testing.M, prepare func() error) {
	var err error
	if os.Getenv(isolated) != "" {
		if err = furnish(); err == nil {
			os.Exit(m.Run())
		}
	} else if err = prepare(); err == nil {
		err = rerunIsolated()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func rerunIsolated() error {
	if _, err := os.Stat(filepath.Join(os.Getenv(RootVariable), "usr/lib/systemd/systemd")); err != nil || os.Geteuid() != 0 || os.Getenv(RootVariable) == "" {
		return errors.New("these tests need root, and a Debian tree in $" + RootVariable + "; run them through make")
	}
	cmd := exec.CommandContext(context.Background(), "unshare", append([]string{"--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "--"}, os.Args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolated+"=1", "no_proxy=*", "NO_PROXY=*"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd.Run()
}

// furnish runs inside the namespaces, where its mounts hide nothing from the rest of the system.
func furnish() error {
	if err := syscall.Mount("tmpfs", "/run", "tmpfs", 0, ""); err != nil {
		return fmt.Errorf("mount /run: %w", err)
	}
	names := "127.0.0.1 localhost\n"
	for number := range maxMachines {
		names += IPv4(number) + " " + DNSName(number) + "\n"
	}
	if err := os.WriteFile("/run/hosts", []byte(names), 0o644); err != nil {
		return err
	}
	_, err := run("sh", "-ec", `mount --bind /run/hosts /etc/hosts
		ip link set lo up
		ip link add "$0" address 02:00:00:00:00:01 type bridge
		ip address add "$1/24" dev "$0"
		ip address add "$2/64" dev "$0" nodad
		ip link set "$0" up`, bridge, Address, IPv6(1))
	return err
}

func run(argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 6*time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, out)
	}
	return strings.TrimSpace(string(out)), err
}

func must(t testing.TB, argv ...string) string {
	t.Helper()
	out, err := run(argv...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}
