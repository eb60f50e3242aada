//go:build e2e && linux

package e2e

import (
	"bytes"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/pki"
)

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
