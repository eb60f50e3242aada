//go:build e2e && linux

package e2e

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/pki"
)

func TestLongRotatingTheCAsAndDefragmentingFailNoRequest(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before, oldCA := c.status(), get[corev1.Secret](c, c.Client()).Data[pki.CACert]
	flow := c.traffic()
	c.plugin("certs", "rotate", "--wait")
	c.expectRestarted(before)
	c.plugin("defrag")
	c.plugin("certs", "rotate", "--ca", "--wait")
	flow.expectClean()

	flow = c.traffic() // With the new files, as an application that has reloaded them.
	c.plugin("certs", "rotate", "--finish", "--wait")
	c.awaitReady()
	flow.expectClean()
	if bytes.Contains(get[corev1.Secret](c, c.Client()).Data[pki.CACert], oldCA) {
		t.Error("clients still trust the old CA")
	}
}

func (c *cluster) dialAs(user member.UserName) (*clientv3.Client, error) {
	var secret corev1.Secret
	if err := c.read(c.User(user), &secret); err != nil {
		return nil, err
	}
	etcd, err := load.DialWith([]string{string(secret.Data[manifest.EndpointsKey])}, pki.Files(secret.Data))
	if err == nil {
		c.t.Cleanup(func() { _ = etcd.Close() })
	}
	return etcd, err
}

func TestLongEachUserGetsASecretAndAuthRestartsNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before := c.status()
	const shop, web = "{name: shop, permissions: [{prefix: /shop/}]}", "{name: web, credential: Password, permissions: [{prefix: /web/}]}"
	c.apply("auth: {users: [" + shop + ", " + web + "]}")
	c.awaitReady()
	for _, user := range []member.UserName{"shop", "web"} {
		etcd, err := c.dialAs(user)
		must(t, err)
		must(t, put(etcd, "/"+string(user)+"/key", ""))
		if err := put(etcd, "/other/key", ""); !errors.Is(err, rpctypes.ErrPermissionDenied) {
			t.Errorf("%s wrote outside its prefix: %v", user, err)
		}
	}
	flow := c.trafficFromPod()
	c.apply("auth: {users: [" + shop + "]}")
	c.awaitReady()
	c.kubectl("wait", "--for=delete", "secret/main-web-user")
	flow.expectClean()
	c.expectRestarted(before)
}

// makeCA stores a CA as cert-manager or a person would.
func (c *cluster) makeCA(name string) (certificate []byte) {
	c.t.Helper()
	authority, err := pki.NewAuthority(time.Now())
	must(c.t, err)
	must(c.t, kube.Create(c.t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name}, Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{pki.TLSCert: authority[pki.ClientCACert], pki.TLSKey: authority[pki.ClientCAKey]},
	}))
	return authority[pki.ClientCACert]
}

func (c *cluster) expectServedUnder(ca []byte) {
	c.t.Helper()
	c.awaitReady()
	if trusted := get[corev1.Secret](c, c.Client()).Data[pki.CACert]; !bytes.Equal(trusted, ca) {
		c.t.Errorf("clients trust\n%s\nwant\n%s", trusted, ca)
	}
	etcd := c.dial()
	eventually(c.t, "a write", func() error { return put(etcd, "key", "") })
}

func TestLongACAIsTakenFromASecret(t *testing.T) {
	t.Parallel()
	c := newNamespace(t)
	c.apply("replicas: 1, tls: {ca: company}")
	c.awaitStall("spec.tls.ca names the Secret company, which does not exist")
	c.expectServedUnder(c.makeCA("company"))
}

// The lab has no cert-manager. A CRD with no schema takes the Certificate, and the test issues it.
func TestLongACAIsAskedOfCertManager(t *testing.T) {
	t.Parallel()
	c := newNamespace(t)
	c.apply("replicas: 1, tls: {issuer: {name: company, kind: ClusterIssuer}}")
	c.awaitStall("spec.tls.issuer needs cert-manager, which is not installed")
	const crd = "testdata/certificate-crd.yaml"
	c.kubectl("apply", "-f", crd)
	t.Cleanup(func() { c.kubectl("delete", "-f", crd) })
	c.awaitStall("cert-manager has not issued the CA yet")
	asked := c.kubectl("get", "certificates.cert-manager.io/main-issued-ca", "-o", "jsonpath={.spec.isCA} {.spec.issuerRef.kind} {.spec.secretName}")
	contains(t, asked, "true ClusterIssuer")
	c.expectServedUnder(c.makeCA(asked[strings.LastIndex(asked, " ")+1:]))
}
