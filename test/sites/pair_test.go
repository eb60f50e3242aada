package sites

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/test/local"
)

// pair is a primary in the east and its standby in the west. Each has its own store first, and the other's second.
type pair struct {
	stores
	t                *testing.T
	primary, standby *local.Cluster
}

func (s stores) eastSpec(more ...string) string {
	return strings.Join(append(more, s.backup(s.east, s.west)), "\n")
}

func (s stores) westSpec(more ...string) string {
	if !slices.ContainsFunc(more, func(line string) bool { return strings.HasPrefix(line, "standby:") }) {
		more = append(more, "standby: {}")
	}
	return strings.Join(append(more, s.backup(s.west, s.east)), "\n")
}

func newPair(t *testing.T, s stores, more ...string) *pair {
	t.Helper()
	p := &pair{stores: s, t: t, primary: local.Up(t, s.eastSpec(more...))}
	p.standby = local.Up(t, s.westSpec(more...))
	return p
}

func awaitCopy(c *local.Cluster, revision int64) local.Status {
	return c.Await(fmt.Sprint("every member's copy has revision ", revision), func(s local.Status) bool {
		return s.Healthy() && s.Standby != nil && s.Standby.Revision >= revision && int(s.Standby.Copies) == len(s.Members)
	})
}

var tokenPattern = regexp.MustCompile(`quorate promote --token (\S+)`)

func demote(c *local.Cluster, t testing.TB, flags ...string) string {
	t.Helper()
	out := c.Run(append([]string{"demote", "--confirm", "main"}, flags...)...)
	found := tokenPattern.FindStringSubmatch(out)
	if found == nil {
		t.Fatalf("no token was printed:\n%s", out)
	}
	return found[1]
}

// switchOver returns the token that it used.
func (p *pair) switchOver() string {
	p.t.Helper()
	token := demote(p.primary, p.t)
	p.standby.Run("promote", "--token", token)
	p.primary, p.standby = p.standby, p.primary
	return token
}

// client has the primary's certificate, and the members of both sites.
func (p *pair) client() *clientv3.Client {
	return local.DialSites(p.t, slices.Concat(p.primary.Endpoints(), p.standby.Endpoints()), p.primary.TLS())
}

// mustAgree fails unless every member has the same hash, leases and users.
func mustAgree(c *local.Cluster, t testing.TB) {
	t.Helper()
	var views []string
	revision := write(c, t, "to compare at")
	for _, endpoint := range c.Endpoints() {
		client := c.Client(endpoint)
		must(client.Get(c.Context(), "/key/0"))(t)
		hash, users := must(client.HashKV(c.Context(), endpoint, revision))(t), must(client.UserList(c.Context()))(t)
		views = append(views, fmt.Sprint(hash.Hash, hash.CompactRevision, users.Users))
	}
	if len(slices.Compact(slices.Clone(views))) != 1 {
		t.Errorf("the members differ: %q", views)
	}
}
