//go:build e2e && long && linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/wire/pki"
)

var flagLine = regexp.MustCompile(`(?m)^ +- --([a-z-]+)=(.*)\n`)

// startBitnami starts the plain StatefulSet as that chart has it: set up by variables alone, with a root password.
func (c *cluster) startBitnami() {
	plain, err := os.ReadFile("testdata/statefulset.yaml")
	must(c.t, err)
	variables := "            - {name: ETCD_MAX_TXN_OPS, value: '500'}\n            - {name: ETCD_QUOTA_BACKEND_BYTES, value: '3221225472'}\n"
	for _, flag := range flagLine.FindAllStringSubmatch(string(plain), -1) {
		variables += fmt.Sprintf("            - {name: ETCD_%s, value: %q}\n", strings.ToUpper(strings.ReplaceAll(flag[1], "-", "_")), flag[2])
	}
	_, err = c.tryApply(strings.Replace(flagLine.ReplaceAllString(string(plain), ""), "          command:", variables+"          command:", 1))
	must(c.t, err)
	c.awaitPlain()
	for _, args := range []string{"user add root:secret", "user grant-role root root", "auth enable"} {
		c.kubectl(append([]string{"exec", "plain-0", "--", "etcdctl"}, strings.Fields(args)...)...)
	}
}

// It follows "A Bitnami chart" in docs/adoption.md, and then "Moving to TLS" in docs/clients.md.
func TestABitnamiShapedClusterIsAdoptedAndMovedToTLS(t *testing.T) {
	t.Parallel()
	c := newNamespace(t)
	c.startBitnami()
	login := func(endpoint string, files pki.Files) *clientv3.Client {
		files[pki.Username], files[pki.PasswordFile] = []byte("root"), []byte("secret")
		var etcd *clientv3.Client
		eventually(t, "a login", func() (err error) {
			etcd, err = load.DialWith([]string{endpoint}, files)
			return err
		})
		t.Cleanup(func() { _ = etcd.Close() })
		return etcd
	}
	oldClients := startTraffic(t, login(c.plainEndpoint(), pki.Files{}), steadyLoad)

	c.kubectl("create", "secret", "generic", "old", "--from-literal=username=root", "--from-literal=password=secret")
	file := filepath.Join(t.TempDir(), "cluster.yaml")
	apply := func(document string) {
		must(t, os.WriteFile(file, []byte(document), 0o600))
		c.kubectl("apply", "-f", file)
	}
	apply(c.document("tls: {client: Disabled}, " + c.adoption("DryRun, credentials: old")))
	c.awaitStall("max-txn-ops goes from 500 to 128")
	printed := c.quorate("plan", "-f", file)
	contains(t, printed, "quota goes from 3Gi to 2Gi", "environment or configuration file cannot be read")
	_, kept, _ := strings.Cut(printed, "\n---\n")
	apply(strings.Replace(kept, "DryRun", "Join", 1))
	c.awaitStall("serve side by side")
	c.awaitEndpoints(c.Client(), 2)
	plain := startTraffic(t, login(c.ClientAddress().ClientURL(false), pki.Files{}), steadyLoad)
	oldClients.expectClean()
	apply(strings.Replace(kept, "DryRun", "TakeOver", 1))
	contains(t, fmt.Sprint(c.awaitReady().Warnings), "AuthByHand")
	c.kubectl("delete", "statefulset/plain")
	output, _ := c.try("quorate", "drill", "main")
	contains(t, output, "Quorate has no password")

	c.patch("tls: {client: Optional}")
	c.await("the plain client to be counted", func(s status) bool { return isReady(s) && s.PlaintextClients != nil && *s.PlaintextClients > 0 })
	secure := startTraffic(t, login(c.ClientAddress().ClientURL(true), get[corev1.Secret](c, c.Client()).Data), steadyLoad)
	plain.expectClean()
	c.patch("tls: {client: Mutual}")
	c.awaitReady()
	secure.expectClean()
	must(t, put(c.dial(), "/key", "by root's certificate"))
}
