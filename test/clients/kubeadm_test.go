//go:build e2e && linux

package clients

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/clients/apiserver"
	"quorate.dev/quorate/test/local"
)

// kubeadm refuses loopback for a node's address, so it gets one that is reserved for examples. Nothing is sent there.
const (
	nodeAddress = "192.0.2.1"
	initConfig  = `apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: ` + nodeAddress + `}
nodeRegistration: {name: localhost, criSocket: "unix:///none.sock", imagePullPolicy: Never}
---
`
)

// kubeadm is a directory that kubeadm takes for the root of its machine.
type kubeadm struct {
	t    *testing.T
	root string
}

func newKubeadm(t *testing.T, clusterConfig string) kubeadm {
	k := kubeadm{t, t.TempDir()}
	if err := pki.Dir(k.root).Write(pki.Files{"kubeadm.yaml": []byte(initConfig + clusterConfig + "\nkubernetesVersion: v1.34.3\n")}); err != nil {
		t.Fatal(err)
	}
	return k
}

func (k kubeadm) phase(args ...string) string {
	k.t.Helper()
	out, err := exec.CommandContext(k.t.Context(), "kubeadm", append(append([]string{"init", "phase"}, args...), "--rootfs="+k.root, "--config=/kubeadm.yaml")...).CombinedOutput()
	if err != nil {
		k.t.Fatalf("kubeadm %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// flags are those of a static pod that begin with the prefix, with paths as they are from outside.
func (k kubeadm) flags(pod, prefix string, replace ...string) (flags []string) {
	var manifest corev1.Pod
	if err := yaml.Unmarshal(must(os.ReadFile(k.root+"/etc/kubernetes/manifests/"+pod+".yaml")), &manifest); err != nil {
		k.t.Fatal(err)
	}
	for _, flag := range manifest.Spec.Containers[0].Command {
		if strings.HasPrefix(flag, prefix) {
			flags = append(flags, strings.NewReplacer(append(replace, "=/", "="+k.root+"/")...).Replace(flag))
		}
	}
	return flags
}

func TestKubeadmTakesTheRenderedFilesForItsExternalEtcd(t *testing.T) {
	// The files are rendered for a host that has the CA and the address of a local cluster.
	c, rendered, ca := local.Up(t, "replicas: 1"), t.TempDir(), pki.Dir(t.TempDir())
	issuer := must(hostdir.Dir(c.Dir).Authority()).Issuer()
	if err := ca.Write(pki.Files{pki.TLSCert: issuer.Cert, pki.TLSKey: issuer.Key}); err != nil {
		t.Fatal(err)
	}
	host, port, _ := net.SplitHostPort(strings.TrimPrefix(c.Endpoints()[0], "https://"))
	c.Run("hosts", "render", "--dir", rendered, "-f", c.File(fmt.Sprintf("tls: {ca: %q}\nhosts: [{address: %s, port: %s}]", ca, host, port)))
	k := newKubeadm(t, string(must(os.ReadFile(rendered+"/clients/kubeadm.yaml"))))
	if err := os.CopyFS(k.root+"/etc/kubernetes", os.DirFS(rendered+"/clients")); err != nil {
		t.Fatal(err)
	}
	// The other checks are about a node, which this is not.
	preflight := func() string { return k.phase("preflight", "--dry-run", "--ignore-preflight-errors=all") }
	if out := preflight(); strings.Contains(out, "ExternalEtcd") {
		t.Errorf("kubeadm objects:\n%s", out)
	}
	k.phase("certs", "all")
	k.phase("control-plane", "apiserver")
	server := apiserver.Start(t, k.flags("kube-apiserver", "--etcd-"))
	server.Stop()
	c.Stop()
	local.Says(t, preflight(), "ExternalEtcdVersion")
}

func TestKubeadmsOwnEtcdIsAdoptedUnderItsAPIServer(t *testing.T) {
	k := newKubeadm(t, "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration")
	k.phase("certs", "all")
	k.phase("etcd", "local")
	k.phase("control-plane", "apiserver")
	ports := []string{"https://127.0.0.1:2379,", "", nodeAddress, "127.0.0.1"}
	for _, usual := range []string{":2379", ":2380", ":2381"} {
		ports = append(ports, usual, fmt.Sprint(":", local.FreePort(t)))
	}
	endpoint := "https://127.0.0.1" + ports[5]
	local.Background(t, exec.CommandContext(context.Background(), must(local.Program()), append([]string{"etcd"}, k.flags("etcd", "--", ports...)...)...))
	flags := k.flags("kube-apiserver", "--etcd-", ports...)
	old := apiserver.Start(t, flags)
	writes := old.Write()

	// These are the manual's table.
	theirs, credentials, ca := pki.Dir(filepath.Join(k.root, "etc/kubernetes/pki/etcd")), pki.Dir(t.TempDir()), pki.Dir(t.TempDir())
	file := func(name string) []byte { return must(theirs.Read(name)) }
	for dir, files := range map[pki.Dir]pki.Files{
		ca: {"tls.crt": file("ca.crt"), "tls.key": file("ca.key")},
		credentials: {
			"ca.crt": file("ca.crt"), "peer-ca.crt": file("ca.crt"), "peer-ca.key": file("ca.key"),
			"tls.crt": file("healthcheck-client.crt"), "tls.key": file("healthcheck-client.key"),
		},
	} {
		if err := dir.Write(files); err != nil {
			t.Fatal(err)
		}
	}
	c := local.New(t)
	printed := c.Run("plan", "-f", c.File(fmt.Sprintf("tls: {ca: %q}\nadopt: {mode: Join, endpoints: [%q], credentials: %q}", ca, endpoint, credentials)))
	local.Says(t, printed, "compaction goes from off", "InitialCorruptCheck")
	_, manifest, _ := strings.Cut(printed, "\n---\n")
	kept := pki.Dir(t.TempDir())
	if err := kept.Write(pki.Files{"join.yaml": []byte(manifest), "take-over.yaml": []byte(strings.Replace(manifest, "mode: Join", "mode: TakeOver", 1))}); err != nil {
		t.Fatal(err)
	}
	c.Start("-f", string(kept)+"/join.yaml")
	c.Await("old and new serve side by side", func(s local.Status) bool {
		return s.Reason() == string(plan.ReasonAdoptionHeld) && strings.Contains(s.Conditions[0].Message, "side by side")
	})
	// The API server moves with the certificates that it has.
	moved := apiserver.Start(t, append(k.flags("kube-apiserver", "--etcd-", endpoint, "", "https://127.0.0.1:2379", strings.Join(c.Endpoints(), ",")), "--etcd-prefix=/registry")).Write()
	writes.MustBeClean()
	old.Stop()
	c.Run("apply", "-f", string(kept)+"/take-over.yaml")
	c.AwaitHealthy()
	moved.MustBeClean()
}
