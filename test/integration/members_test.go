package integration

import (
	"net"
	"net/url"
	"strconv"
	"syscall"
	"testing"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

// pause is each writer's rest, which lets tests share two cores.
const pause = 50 * time.Millisecond

func addressOf(t *testing.T, m v1alpha1.MemberStatus) member.Address {
	t.Helper()
	parsed, err := url.Parse(m.ClientURL)
	if err != nil {
		t.Fatal(err)
	}
	port, err := strconv.Atoi(parsed.Port())
	if err != nil {
		t.Fatal(err)
	}
	return member.Address{Host: parsed.Hostname(), Port: port}
}

func peerAddress(t *testing.T, m v1alpha1.MemberStatus) string {
	t.Helper()
	return addressOf(t, m).Peer()
}

// occupy takes a port as soon as it is free.
func occupy(t *testing.T, address string) (release func()) {
	t.Helper()
	var listener net.Listener
	local.Eventually(t, address+" to be free", func() bool {
		var err error
		listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", address)
		return err == nil
	})
	release = func() { _ = listener.Close() }
	t.Cleanup(release)
	return release
}

// whileDown kills a member's etcd, and lets its agent start it again only after the damage is done.
func whileDown(t *testing.T, c *local.Cluster, m v1alpha1.MemberStatus, damage func() error) {
	t.Helper()
	c.Signal(syscall.SIGSTOP, m.AgentPID)
	c.Signal(syscall.SIGKILL, m.EtcdPID)
	occupy(t, peerAddress(t, m))()
	if err := damage(); err != nil {
		t.Fatal(err)
	}
	c.Signal(syscall.SIGCONT, m.AgentPID)
}

func probes(t *testing.T, m v1alpha1.MemberStatus, live, ready int) {
	t.Helper()
	for path, want := range map[string]int{"/livez": live, "/readyz": ready} {
		if code, body := local.Get(m.ProbeURL + path); code != want {
			t.Errorf("%s of %s: %d %s, want %d", path, m.Name, code, body, want)
		}
	}
}
