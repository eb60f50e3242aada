//go:build e2e && linux

package clients

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/clients/apiserver"
	"quorate.dev/quorate/test/local"
)

// kamaji does to etcd what Kamaji does, with only the recipe's Secret.
type kamaji struct {
	t         *testing.T
	c         *local.Cluster
	datastore pki.Dir
}

func (k kamaji) dial(files pki.Dir) *clientv3.Client {
	client := must(load.DialWith(k.c.Endpoints(), files))
	k.t.Cleanup(func() { _ = client.Close() })
	return client
}

func (k kamaji) addTenant(name string) {
	root, ctx, prefix := k.dial(k.datastore), k.c.Context(), "/"+name+"/"
	must(root.UserAddWithOptions(ctx, name, "", &clientv3.UserAddOptions{NoPassword: true}))
	must(root.RoleAdd(ctx, name))
	must(root.RoleGrantPermission(ctx, name, prefix, clientv3.GetPrefixRangeEnd(prefix), clientv3.PermissionType(clientv3.PermReadWrite)))
	must(root.UserGrantRole(ctx, name, name))
}

// issue signs a tenant's certificate with the first CA of the bundle.
func (k kamaji) issue(tenant string) pki.Dir {
	bundle := must(k.datastore.Read("ca.crt"))
	ca, key := must(tls.X509KeyPair(bundle, must(k.datastore.Read("ca.key")))), must(rsa.GenerateKey(rand.Reader, 2048))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: tenant}, NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().AddDate(10, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	dir := pki.Dir(k.t.TempDir())
	if err := dir.Write(pki.Files{
		pki.CACert:  bundle,
		pki.TLSCert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey))}),
		pki.TLSKey:  pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	}); err != nil {
		k.t.Fatal(err)
	}
	return dir
}

func (k kamaji) serve(tenant string) *apiserver.Server {
	dir := string(k.issue(tenant))
	return apiserver.Start(k.t, []string{
		"--etcd-servers=" + strings.Join(k.c.Endpoints(), ","), "--etcd-prefix=/" + tenant, "--etcd-compaction-interval=0",
		"--etcd-cafile=" + filepath.Join(dir, pki.CACert), "--etcd-certfile=" + filepath.Join(dir, pki.TLSCert), "--etcd-keyfile=" + filepath.Join(dir, pki.TLSKey),
	})
}

func TestTenantsOfKamajiAreKeptApartAndFailNoWrite(t *testing.T) {
	c := local.Up(t, recipe("kamaji"))
	k, tenants := kamaji{t, c, secret(t, c, "kamaji-datastore")}, []string{"one", "two"}
	var servers []*apiserver.Server
	var writes []*apiserver.Writes
	for _, tenant := range tenants {
		k.addTenant(tenant)
		servers = append(servers, k.serve(tenant))
	}
	for i, tenant := range tenants {
		writes = append(writes, servers[i].Write())
		etcd := k.dial(k.issue(tenant))
		if own := must(etcd.Get(c.Context(), "/"+tenant+"/", clientv3.WithPrefix(), clientv3.WithCountOnly())); own.Count == 0 {
			t.Errorf("%s has no keys", tenant)
		}
		if _, err := etcd.Get(c.Context(), "/"+tenants[1-i]+"/", clientv3.WithPrefix()); !errors.Is(err, rpctypes.ErrPermissionDenied) {
			t.Errorf("%s read its neighbour's keys: %v", tenant, err)
		}
	}
	c.Run("restart", "--wait")
	k.addTenant("three")
	must(k.dial(k.issue("three")).Put(c.Context(), "/three/key", ""))

	c.Run("certs", "rotate", "--ca", "--wait")
	old := k.issue("one")
	k.datastore = secret(t, c, "kamaji-datastore")
	for i, tenant := range tenants {
		next := k.serve(tenant).Write()
		writes[i].MustBeClean()
		servers[i].Stop()
		writes[i] = next
	}
	c.Run("certs", "rotate", "--finish", "--wait")
	for _, w := range writes {
		w.MustBeClean()
	}
	config := must(pki.ClientTLS(old))
	config.InsecureSkipVerify, config.MaxVersion = true, tls.VersionTLS12
	if conn, err := (&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", strings.TrimPrefix(c.Endpoints()[0], "https://")); err == nil {
		t.Errorf("a certificate of the old CA is still let in: %v", conn.Close())
	}
	if warnings := c.AwaitHealthy().Warnings; len(warnings) > 0 {
		t.Errorf("the recipe is warned of: %v", warnings)
	}
}
