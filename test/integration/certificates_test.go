//go:build long

package integration

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/local"
)

func TestClusterThatWasOffUntilItsCertificatesExpiredRecovers(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	check := c.Seed()
	c.Stop()
	// The same keys, as they would have been certified eleven years ago.
	dir, then := hostdir.Dir(c.Dir), time.Now().AddDate(-11, 0, 0)
	aged := must(dir.Authority()).Extended(then)
	if expiry := pki.Expiry(aged[pki.PeerCACert]); expiry.After(time.Now()) {
		t.Fatalf("the CA lasts until %s", expiry)
	}
	stores := map[pki.Dir]pki.Request{dir.Credentials(): aged.Client(member.User{Name: member.Root}, true, pki.Copied), dir.Coordinator(): aged.Coordinator()}
	for _, path := range must(filepath.Glob(dir.Path("pki/members/*"))) {
		stores[pki.Dir(path)] = aged.Member([]string{"127.0.0.1"}, []string{"127.0.0.1"})
	}
	for store, request := range stores {
		if err := errors.Join(store.Write(aged.File()), store.Write(must(request.Issue(then)))); err != nil {
			t.Fatal(err)
		}
	}
	c.Start()
	c.AwaitHealthy()
	check()
}

func TestOwnCAAndExtraNames(t *testing.T) {
	t.Parallel()
	own, dir := must(pki.NewAuthority(time.Now())), pki.Dir(t.TempDir())
	if err := dir.Write(pki.Files{pki.TLSCert: own[pki.ClientCACert], pki.TLSKey: own[pki.ClientCAKey]}); err != nil {
		t.Fatal(err)
	}
	c := local.Up(t, "replicas: 1\ntls: {ca: "+string(dir)+"}")
	config, before := must(pki.ClientTLS(must(own.ForClient("app", time.Now())))), c.Status()
	config.ServerName = "etcd.example.com"
	url := before.Members[0].ClientURL + "/version"
	if ask(t, config, url) == nil {
		t.Error("the certificate has a name that nobody asked for")
	}
	c.Apply("replicas: 1\ntls: {ca: " + string(dir) + ", extraNames: [etcd.example.com]}")
	local.Eventually(t, "the name to be served", func() bool { return ask(t, config, url) == nil })
	untouched(t, before, c.Status())
	c.Refused([]string{"apply", "-f", c.File("replicas: 1\ntls: {ca: " + t.TempDir() + "}")}, "spec.tls.ca", "needs tls.crt and tls.key")
	c.Refused([]string{"apply", "-f", c.File("replicas: 1\ntls: {client: Disabled}")}, "spec.tls.client", "cut off every client")
}
