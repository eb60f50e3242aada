//go:build e2e && linux

package clients

import (
	"strings"
	"testing"

	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/clients/apiserver"
	"quorate.dev/quorate/test/local"
)

const split = "etcd: {listeners: Split}"

// disturb is a rollout that splits the listeners, another, and then the replacement of the leader.
func disturb(t *testing.T, c *local.Cluster) {
	t.Helper()
	c.Apply(split)
	c.Run("restart", "--wait")
	leader := c.AwaitHealthy().Leader
	c.Run("member", "replace", leader, "--wait")
	if c.AwaitHealthy().Member(leader).ID != "" {
		t.Fatalf("%s is still a member", leader)
	}
}

func credential(c *local.Cluster, name string) string { return hostdir.Dir(c.Dir).Path("pki", name) }

func TestTheAPIServerFailsNoRequest(t *testing.T) {
	c := local.Up(t, "replicas: 3")
	writes := apiserver.Start(t, []string{
		"--etcd-servers=" + strings.Join(c.Endpoints(), ","), "--etcd-cafile=" + credential(c, pki.CACert),
		"--etcd-certfile=" + credential(c, pki.TLSCert), "--etcd-keyfile=" + credential(c, pki.TLSKey),
	}).Write()
	disturb(t, c)
	writes.MustBeClean()
}
