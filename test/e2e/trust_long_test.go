//go:build e2e && long && linux

package e2e

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

func TestRotatingTheCAsAndDefragmentingFailNoRequest(t *testing.T) {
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

func TestEachUserGetsASecretAndAuthRestartsNothing(t *testing.T) {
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

func TestACAIsTakenFromASecret(t *testing.T) {
	t.Parallel()
	c := newNamespace(t)
	c.apply("replicas: 1, tls: {ca: company}")
	c.awaitStall("spec.tls.ca names the Secret company, which does not exist")
	c.expectServedUnder(c.makeCA("company"))
}

// The lab has no cert-manager. A CRD with no schema takes the Certificate, and the test issues it.
func TestACAIsAskedOfCertManager(t *testing.T) {
	c := newNamespace(t)
	c.apply("replicas: 1, tls: {issuer: {name: company, kind: ClusterIssuer}}")
	c.awaitStall("have the name added to the chart's clusterIssuers")
	t.Cleanup(func() { must(t, installOperator()) })
	must(t, installOperator("clusterIssuers={company}"))
	c.awaitStall("spec.tls.issuer needs cert-manager, which is not installed")
	const crd = "testdata/certificate-crd.yaml"
	c.kubectl("apply", "-f", crd)
	t.Cleanup(func() { c.kubectl("delete", "-f", crd) })
	c.awaitWait("cert-manager has not issued the CA yet")
	asked := c.kubectl("get", "certificates.cert-manager.io/main-issued-ca", "-o", "jsonpath={.spec.isCA} {.spec.issuerRef.kind} {.spec.secretName}")
	contains(t, asked, "true ClusterIssuer")
	c.expectServedUnder(c.makeCA(asked[strings.LastIndex(asked, " ")+1:]))

	// As after an upgrade from a release that allowed every issuer.
	must(t, installOperator())
	s := c.await("a warning", func(s status) bool { return isReady(s) && len(s.Warnings) > 0 })
	contains(t, s.Warnings[0].Message, "clusterIssuers")
	other := c.named("other")
	other.apply("replicas: 1, tls: {issuer: {name: company, kind: ClusterIssuer}}")
	other.awaitStall("clusterIssuers")
	if names := c.kubectl("get", "certificates.cert-manager.io", "-o", "name"); strings.Contains(names, "other") {
		t.Errorf("a CA was asked for all the same: %s", names)
	}
}
