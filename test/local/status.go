package local

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/hostdir"
)

// Status is what `quorate status -o json` prints.
type Status struct{ v1alpha1.EtcdClusterStatus }

// Status runs `quorate status -o json`.
func (c *Cluster) Status() Status {
	c.t.Helper()
	var status Status
	out, _ := c.Try("status", "-o", "json")
	if err := json.Unmarshal([]byte(out), &status); err != nil {
		c.t.Fatalf("status: %v\n%s", err, out)
	}
	return status
}

// Await returns the first status that meets the condition. It asks the agents as `status` does, but
// in this process, so that waiting costs the cluster no CPU.
func (c *Cluster) Await(what string, met func(Status) bool) Status {
	c.t.Helper()
	var handle *hostdir.Handle
	Eventually(c.t, "the cluster's directory", func() bool {
		var err error
		handle, err = hostdir.Dir(c.Dir).Open()
		return err == nil
	})
	defer handle.Close()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	for ; ctx.Err() == nil; handle.Await(ctx, 250*time.Millisecond) {
		if cluster, err := handle.Get(ctx); err == nil && met(Status{cluster.Status}) {
			return Status{cluster.Status}
		}
	}
	out, _ := c.Try("status")
	c.t.Fatalf("gave up waiting until %s:\n%s", what, out)
	return Status{}
}

// AwaitHealthy waits until the cluster matches its spec.
func (c *Cluster) AwaitHealthy() Status {
	c.t.Helper()
	return c.Await("it is healthy", Status.Healthy)
}

// Healthy reports whether `status` would exit with 0.
func (s Status) Healthy() bool { return summary.HealthOf(s.EtcdClusterStatus) == summary.Healthy }

// Reason is that of the Ready condition.
func (s Status) Reason() string {
	return meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionReady).Reason
}

// Member returns the named member, or an empty one.
func (s Status) Member(name string) v1alpha1.MemberStatus {
	if i := slices.IndexFunc(s.Members, func(m v1alpha1.MemberStatus) bool { return m.Name == name }); i >= 0 {
		return s.Members[i]
	}
	return v1alpha1.MemberStatus{}
}

// Is reports whether the named member is in the state.
func (s Status) Is(name string, state member.State) bool {
	return s.Member(name).State == string(state)
}

// Followers are the voters that do not lead, in the order of their names.
func (s Status) Followers() []v1alpha1.MemberStatus {
	return slices.DeleteFunc(slices.Clone(s.Members), func(m v1alpha1.MemberStatus) bool { return m.Role != v1alpha1.RoleFollower })
}

// Signal signals processes whose IDs came from this cluster's status.
func (c *Cluster) Signal(signal syscall.Signal, pids ...int) {
	c.t.Helper()
	for _, pid := range pids {
		if pid <= 1 {
			c.t.Fatalf("the status gave no process ID, but %d", pid)
		}
		_ = syscall.Kill(pid, signal) // An etcd may have died with its agent already.
	}
}

// Eventually polls until the condition holds.
func Eventually(t testing.TB, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !met(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Get returns the status code and body of a URL, or 0 and the error.
func Get(url string) (int, string) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err.Error()
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

// AwaitPort returns once the host and port of a URL take connections.
func AwaitPort(t testing.TB, url string) {
	t.Helper()
	_, address, _ := strings.Cut(url, "://")
	Eventually(t, address+" to be open", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
}
