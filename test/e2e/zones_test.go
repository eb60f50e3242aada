//go:build e2e && linux

package e2e

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/core/member"
)

func zonesOf(s status) string {
	var zones []string
	for _, m := range s.Members {
		zones = append(zones, m.Zone)
	}
	slices.Sort(zones)
	return strings.Join(zones, " ")
}

// timeToWrite is how long a client that retries takes to have a write acknowledged.
func timeToWrite(t testing.TB, etcd *clientv3.Client, since time.Time) time.Duration {
	t.Helper()
	eventually(t, "a write", func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 250*time.Millisecond)
		defer cancel()
		_, err := etcd.Put(ctx, "again", "")
		return err
	})
	return time.Since(since)
}

func term(t testing.TB, etcd *clientv3.Client) uint64 {
	t.Helper()
	answer, err := etcd.Put(t.Context(), "term", "")
	must(t, err)
	return answer.Header.RaftTerm
}

// dialMember returns a client of the Service whose one connection has landed on the given member.
func (c *cluster) dialMember(m memberStatus) *clientv3.Client {
	c.t.Helper()
	for range 100 {
		etcd := c.dial()
		answer, err := etcd.Get(c.t.Context(), "who")
		must(c.t, err)
		if member.ID(answer.Header.MemberId).String() == m.ID {
			return etcd
		}
	}
	c.t.Fatalf("the Service sends no connection to %s", m.Name)
	return nil
}
