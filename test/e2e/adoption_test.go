//go:build e2e && long && linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/core/member"
)

func (c *cluster) adoption(mode string) string {
	var endpoints []string
	for i := range 3 {
		endpoints = append(endpoints, fmt.Sprintf("'http://plain-%d.plain-peers.%s.svc:2379'", i, c.Namespace))
	}
	return fmt.Sprintf("adopt: {endpoints: [%s], mode: %s}", strings.Join(endpoints, ", "), mode)
}

// history is every key under /app/ with its revisions, now and at an earlier revision.
func history(t testing.TB, etcd *clientv3.Client, earlier int64) string {
	t.Helper()
	var text string
	for _, revision := range []int64{0, earlier} {
		answer, err := etcd.Get(t.Context(), "/app/", clientv3.WithPrefix(), clientv3.WithRev(revision))
		must(t, err)
		text += fmt.Sprintln(member.ID(answer.Header.ClusterId), answer.Kvs)
	}
	return text
}

func TestAPlainStatefulSetIsAdoptedUnderLoad(t *testing.T) {
	t.Parallel()
	c := newNamespace(t)
	c.startPlain()
	old := dial(t, nil, c.plainEndpoint())
	eventually(t, "the old cluster", func() error { return put(old, "/app/0", "first") })
	for i := range 200 {
		must(t, put(old, fmt.Sprint("/app/", i%50), fmt.Sprint(i)))
	}
	const earlier = 60
	before := history(t, old, earlier)
	oldClients := startTraffic(t, old, steadyLoad)

	c.apply(c.adoption("DryRun"))
	c.awaitStall("nothing stands in the way")
	c.apply(c.adoption("Join"))
	c.awaitStall("serve side by side")
	output, _ := c.try("kubectl", "delete", "etcd/main")
	contains(t, output, "set spec.adopt.mode to Abandon or TakeOver")

	c.awaitEndpoints(c.Client(), 2)
	newClients := c.traffic()
	oldClients.expectClean()
	c.apply(c.adoption("TakeOver"))
	s := c.awaitReady()
	c.kubectl("delete", "statefulset/plain")
	c.apply("")
	c.awaitReady()
	newClients.expectClean()
	c.expectRestarted(s)

	etcd := c.dial()
	if after := history(t, etcd, earlier); after != before {
		t.Errorf("the keys were\n%s\nand are\n%s", before, after)
	}
	members, err := etcd.MemberList(t.Context())
	must(t, err)
	if listed := fmt.Sprint(members.Members); len(members.Members) != 3 || strings.Contains(listed, "http://") {
		t.Errorf("the members are %s", listed)
	}
}

func TestAnAdoptionWithAPasswordCanBeAbandoned(t *testing.T) {
	t.Parallel()
	c := newNamespace(t)
	c.startPlain()
	etcdctl := func(args ...string) string {
		return c.kubectl(append([]string{"exec", "plain-0", "--", "etcdctl"}, args...)...)
	}
	etcdctl("user", "add", "root:secret")
	etcdctl("user", "grant-role", "root", "root")
	etcdctl("auth", "enable")

	c.apply(c.adoption("Join, credentials: old"))
	c.awaitStall("spec.adopt.credentials names the Secret old, which does not exist")
	c.kubectl("create", "secret", "generic", "old", "--from-literal=username=root", "--from-literal=password=secret")
	c.awaitStall("serve side by side")
	c.patch("adopt: {mode: Abandon}")
	c.awaitStall("the adoption is abandoned")
	c.kubectl("delete", "etcd/main")
	if members := etcdctl("--user=root:secret", "member", "list"); strings.Count(members, "started") != 3 || strings.Contains(members, "main") {
		t.Errorf("the old cluster is left with\n%s", members)
	}
	etcdctl("--user=root:secret", "put", "key", "value")
}
