//go:build long || releases

package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/local"
)

func TestClientsMoveToTLSAndBackWithNoFailedRequest(t *testing.T) {
	for name, rest := range map[string]string{
		"shared":           "",
		"split, with auth": "etcd: {listeners: Split}\nauth: {users: [{name: app, credential: Password, permissions: [{prefix: /}]}]}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			moveToTLSAndBack(t, rest)
		})
	}
}

func moveToTLSAndBack(t *testing.T, rest string) {
	store := t.TempDir()
	spec := func(mode string) string {
		return fmt.Sprintf("tls: {client: %s}\nbackup: {url: \"file://%s\"}\n%s", mode, store, rest)
	}
	c, user := local.Up(t, spec("Disabled")), member.UserName(member.Root)
	if rest != "" {
		user = "app"
	}
	files, plain := hostdir.Dir(c.Dir).User(user), c.Endpoints()
	secure := strings.Split(strings.ReplaceAll(strings.Join(plain, ","), "http:", "https:"), ",")
	dial := func(endpoints []string) *clientv3.Client {
		client := must(load.DialWith(endpoints, files))
		t.Cleanup(func() { _ = client.Close() })
		return client
	}
	flow := func(endpoints []string) *local.Traffic {
		return c.LoadThrough(dial(endpoints), load.Options{Writers: 8, Pause: pause})
	}
	advertised := func(traffic *local.Traffic, scheme string) {
		for _, m := range must(traffic.Client.MemberList(c.Context())).Members {
			if !strings.HasPrefix(m.ClientURLs[0], scheme) {
				t.Errorf("%s advertises %s, not %s", m.Name, m.ClientURLs, scheme)
			}
		}
	}

	before := flow(plain)
	c.Refused([]string{"apply", "-f", c.File(spec("Mutual"))}, "set it to Optional first")
	c.Apply(spec("Optional"))
	after := flow(secure)
	c.Run("drill", "--writers=2") // Both kinds of client go through a rollout.
	advertised(after, "http:")
	if code, body := local.Get(plain[0] + "/version"); code != http.StatusOK || ask(t, must(pki.ClientTLS(files)), secure[0]+"/version") != nil {
		t.Errorf("HTTP is not served both ways: %d %s", code, body)
	}
	if _, err := c.Client().Put(c.Context(), "/anonymous", ""); (err == nil) != (rest == "") {
		t.Errorf("with no certificate and no password: %v", err)
	}
	c.Await("the plain client is counted", func(s local.Status) bool { return s.PlaintextClients != nil && *s.PlaintextClients == 1 })
	local.Says(t, c.Run("plan", "-f", c.File(spec("Mutual"))), "clients without TLS are cut off", "127.0.0.1")
	before.MustBeClean()

	c.Apply(spec("Mutual"))
	advertised(after, "https:")
	if code, _ := local.Get(plain[0] + "/version"); code == http.StatusOK {
		t.Error("a client with no TLS is still served")
	}
	c.Run("backup", "now")

	c.Apply(spec("Optional"))
	back := flow(plain)
	after.MustBeClean()
	c.Apply(spec("Disabled"))
	back.MustBeClean()
	c.Run("backup", "verify")
}
