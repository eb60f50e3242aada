//go:build long

package integration

import (
	"crypto/tls"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/test/local"
)

func TestLeakedConnectionsLeaveTheAgentItsReserve(t *testing.T) {
	t.Parallel()
	const files, limit, leaked = 400, 125, 300
	c := local.Up(t, "etcd: {listeners: Split}")
	m := c.Status().Followers()[0]
	// The next agent inherits the limit.
	if err := unix.Prlimit(c.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: files, Max: files}, nil); err != nil {
		t.Fatal(err)
	}
	c.Signal(syscall.SIGKILL, m.AgentPID)
	before := c.Await("it has a new agent", func(s local.Status) bool { return s.Healthy() && s.Member(m.Name).AgentPID != m.AgentPID })

	config := c.TLS()
	config.ServerName, config.NextProtos = "localhost", []string{"http/1.1"}
	var kept []*tls.Conn
	for range leaked {
		if conn, err := (&tls.Dialer{Config: config}).DialContext(c.Context(), "tcp", strings.TrimPrefix(m.ClientURL, "https://")); err == nil {
			kept = append(kept, conn.(*tls.Conn))
		}
	}
	_, text := local.Get(m.ProbeURL + "/metrics")
	refused := int(etcdlink.Metrics(text).Sum("quorate_agent_gate_refusals_total", nil))
	if len(kept) != limit || refused != leaked-limit {
		t.Errorf("%d connections were taken and %d refused, of %d with a limit of %d", len(kept), refused, leaked, limit)
	}
	probes(t, m, 200, 200)
	for _, conn := range kept {
		_ = conn.Close()
	}
	if _, err := c.Client(m.ClientURL).Put(c.Context(), "/again", ""); err != nil {
		t.Error(err)
	}
	untouched(t, before, c.AwaitHealthy())
}
