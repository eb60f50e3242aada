//go:build e2e && long && linux

package e2e

import (
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/pki"
)

const recipes = "../../examples/recipes/"

// consumer is what a program reads, as SECRET/KEY, and where it writes. One with a password uses the HTTP gateway.
type consumer struct{ ca, cert, key, password, user, prefix string }

func usual(secret, prefix string) consumer {
	return consumer{ca: secret + "/ca.crt", cert: secret + "/tls.crt", key: secret + "/tls.key", prefix: prefix}
}

func prefixed(secret, prefix string) consumer {
	return consumer{ca: secret + "/etcd-client-ca.crt", cert: secret + "/etcd-client.crt", key: secret + "/etcd-client.key", prefix: prefix}
}

func loggingIn(user, secret, prefix string) consumer {
	c := usual(secret, prefix)
	c.user, c.password = user, secret+"/password"
	return c
}

var consumers = map[string]consumer{
	"apisix":      loggingIn("apisix", "main-apisix-user", "/apisix/routes/"),
	"cilium":      prefixed("cilium-etcd-secrets", "cilium/"),
	"cluster-api": {ca: "workload-etcd/tls.crt", cert: "workload-apiserver-etcd-client/tls.crt", key: "workload-apiserver-etcd-client/tls.key", prefix: "/registry/"},
	"hypershift":  prefixed("hosted-etcd-client", "/kubernetes.io/"),
	"kamaji":      usual("kamaji-datastore", "/tenant/"),
	"karmada":     usual("main-client", "/registry/"),
	"kcp":         usual("main-client", "/registry/"),
	"milvus":      usual("main-milvus-user", "milvus/meta/"),
	"patroni":     loggingIn("patroni", "patroni-etcd", "/service/db/"),
	"vcluster":    usual("main-client", "/vcluster/"),
	"vitess":      usual("main-vitess-user", "/vitess/global/"),
}

func TestEachRecipeServesItsConsumer(t *testing.T) {
	t.Parallel()
	dirs, err := os.ReadDir(recipes)
	must(t, err)
	for _, dir := range dirs {
		t.Run(dir.Name(), func(t *testing.T) {
			t.Parallel()
			reads, known := consumers[dir.Name()]
			document, err := os.ReadFile(recipes + dir.Name() + "/cluster.yaml")
			if must(t, err); !known {
				t.Fatal("no consumer is listed")
			}
			c := newNamespace(t)
			home := c
			if dir.Name() == "cilium" {
				home = &cluster{Names: manifest.NamesOf("kube-system", "main"), t: t}
				c.kubectl("annotate", "--overwrite", "namespace", "kube-system", "quorate.dev/accept-secrets-from="+c.Namespace+"/main")
			}
			_, err = c.tryApply(string(document) + "  replicas: 1\n")
			must(t, err)
			if warnings := c.awaitReady().Warnings; len(warnings) > 0 {
				t.Errorf("it is warned of: %v", warnings)
			}
			c.awaitEndpoints(c.Client(), 1)
			reads.write(home, c.ClientAddress().ClientURL(true))
		})
	}
}

func (r consumer) write(home *cluster, endpoint string) {
	t := home.t
	read := func(path string) []byte {
		secret, key, _ := strings.Cut(path, "/")
		return get[corev1.Secret](home, secret).Data[key]
	}
	config, err := pki.ClientTLS(pki.Files{pki.CACert: read(r.ca), pki.TLSCert: read(r.cert), pki.TLSKey: read(r.key)})
	must(t, err)
	if r.password == "" {
		etcd := dial(t, config, endpoint)
		eventually(t, "a write", func() error { return put(etcd, r.prefix+"key", "") })
		return
	}
	eventually(t, "a write through the gateway", func() error {
		login, err := post(t, config, endpoint+"/v3/auth/authenticate", "", map[string]string{"name": r.user, "password": string(read(r.password))})
		if err == nil {
			_, err = post(t, config, endpoint+"/v3/kv/put", login.Token, map[string]string{"key": base64.StdEncoding.EncodeToString([]byte(r.prefix + "key"))})
		}
		return err
	})
}

func post(t testing.TB, config *tls.Config, url, token string, fields map[string]string) (answer struct{ Token string }, _ error) {
	body, err := json.Marshal(fields)
	must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
	if must(t, err); token != "" {
		request.Header.Set("Authorization", token)
	}
	response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if body, _ = io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("%s: %s", response.Status, body)
	}
	return answer, json.Unmarshal(body, &answer)
}

func TestFurtherSecretsNeedConsentAndSpareStrangers(t *testing.T) {
	t.Parallel()
	other, c := newNamespace(t), newNamespace(t)
	gone := func(in *cluster, name string) {
		eventually(t, name+" to go", func() error {
			if err := in.read(name, &corev1.Secret{}); !apierrors.IsNotFound(err) {
				return fmt.Errorf("it is there: %w", err)
			}
			return nil
		})
	}
	list := func(secrets ...string) { c.apply("replicas: 1, secrets: [" + strings.Join(secrets, ", ") + "]") }
	away := func(name string) string { return fmt.Sprintf("{name: %s, namespace: %s}", name, other.Namespace) }
	other.kubectl("create", "secret", "generic", "theirs", "--from-literal=tls.key=mine")
	list(away("given"), "{name: near}")
	c.awaitStall("kubectl annotate namespace " + other.Namespace)
	gone(other, "given")
	c.kubectl("annotate", "namespace", other.Namespace, "quorate.dev/accept-secrets-from=some/other, "+c.Namespace+"/main")
	c.awaitReady()

	first := get[corev1.Secret](other, "given")
	replica := &corev1.Secret{}
	replica.Namespace, replica.Name, replica.Labels, replica.Annotations = other.Namespace, "replica", first.Labels, first.Annotations
	must(t, kube.Create(t.Context(), replica))
	c.quorate("certs", "rotate")
	eventually(t, "the renewal", func() error {
		if bytes.Equal(get[corev1.Secret](other, "given").Data[pki.TLSCert], first.Data[pki.TLSCert]) {
			return fmt.Errorf("%s has its first certificate", client.ObjectKeyFromObject(first))
		}
		return nil
	})
	list(away("theirs"))
	c.awaitStall("is not this cluster's")
	gone(other, "given")
	gone(c, "near")
	list("{name: main-ca}")
	c.awaitStall("a Secret of its own")

	list(away("last"))
	c.awaitReady()
	c.kubectl("delete", "etcd/main")
	gone(other, "last")
	get[corev1.Secret](other, "replica")
	if key := get[corev1.Secret](other, "theirs").Data[pki.TLSKey]; string(key) != "mine" {
		t.Errorf("the stranger's Secret has %s", key)
	}
}
