package integration

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

// A client that gets no processor for a moment sends requests on a connection that etcd has said goodbye to.
func TestAClientThatStallsWhileItsMemberLeavesFailsNoRequest(t *testing.T) {
	t.Parallel()
	// etcd says goodbye in one way with TLS, and in another with none.
	for name, spec := range map[string]string{"with TLS": "", "with none": "\ntls: {client: Disabled}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stallWhileLeaving(t, local.Up(t, "drainDelay: "+longDrainDelay.String()+spec))
		})
	}
}

const longDrainDelay = time.Second

func stallWhileLeaving(t *testing.T, c *local.Cluster) {
	before := c.Status()
	leaving, path := before.Followers()[0], new(stallingPath)
	client := c.Client(path.to(t, leaving.ClientURL), before.Member(before.Leader).ClientURL)
	traffic := c.LoadThrough(client, load.Options{Writers: 16, Pause: pause})

	c.Signal(syscall.SIGTERM, leaving.AgentPID)
	back := func(s local.Status) bool {
		return s.Is(leaving.Name, member.Serving) && s.Member(leaving.Name).AgentPID != leaving.AgentPID
	}
	c.Await("it leaves", func(s local.Status) bool { return s.Is(leaving.Name, member.Draining) || back(s) })
	path.Lock()
	time.Sleep(longDrainDelay + 400*time.Millisecond) // The fault's length, and no wait.
	path.Unlock()
	c.Await("it is back", back)
	traffic.MustBeClean()
}

// gRPC sends a refused call again only once. So the next member must not leave before a stalled client has heard the first.
func TestAClientThatStallsIsNotRefusedByTwoMembersInTurn(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	followers, paths := c.Status().Followers(), [2]stallingPath{}
	client := c.Client(paths[0].to(t, followers[0].ClientURL), paths[1].to(t, followers[1].ClientURL))
	traffic := c.LoadThrough(client, load.Options{Writers: 16, Pause: pause})

	restart := c.Command(c.Context(), "restart", "--wait")
	if err := restart.Start(); err != nil {
		t.Fatal(err)
	}
	first, ctx := 0, c.Context()
	for ; takesClients(ctx, followers[first].ClientURL); first = 1 - first {
		time.Sleep(5 * time.Millisecond)
	}
	paths[0].Lock()
	paths[1].Lock()
	time.Sleep(1600 * time.Millisecond) // The fault's length, and no wait.
	paths[first].Unlock()
	time.Sleep(100 * time.Millisecond)
	paths[1-first].Unlock()
	if err := restart.Wait(); err != nil {
		t.Error(err)
	}
	traffic.MustBeClean()
}

func takesClients(ctx context.Context, url string) bool {
	_, address, _ := strings.Cut(url, "://")
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	return err == nil && conn.Close() == nil
}

// stallingPath passes TCP through, but no byte while it is locked.
type stallingPath struct{ sync.RWMutex }

// to returns a URL that leads to the given one.
func (p *stallingPath) to(t *testing.T, url string) string {
	scheme, address, _ := strings.Cut(url, "://")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err != nil {
				_ = client.Close()
			} else {
				go p.pass(server, client)
				go p.pass(client, server)
			}
		}
	}()
	return scheme + "://" + listener.Addr().String()
}

func (p *stallingPath) pass(to, from net.Conn) {
	defer to.Close()
	_, _ = io.Copy(stallingWriter{to, p}, from)
}

type stallingWriter struct {
	to   io.Writer
	path *stallingPath
}

func (w stallingWriter) Write(data []byte) (int, error) {
	w.path.RLock()
	defer w.path.RUnlock()
	return w.to.Write(data)
}
