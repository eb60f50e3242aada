//go:build e2e

package sites

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/clients/apiserver"
	"quorate.dev/quorate/test/local"
)

func TestARunningAPIServerGoesOnAfterASwitchoverAndAFailover(t *testing.T) {
	t.Parallel()
	p := newPair(t, servers(t, false))
	// It reads the files at each handshake, and must get no newer ones.
	first := t.TempDir()
	check(t, os.CopyFS(first, os.DirFS(must(filepath.EvalSymlinks(hostdir.Dir(p.primary.Dir).Path("pki")))(t))))
	server := apiserver.Start(t, []string{
		"--etcd-servers=" + strings.Join(slices.Concat(p.primary.Endpoints(), p.standby.Endpoints()), ","), "--etcd-cafile=" + filepath.Join(first, pki.CACert),
		"--etcd-certfile=" + filepath.Join(first, pki.TLSCert), "--etcd-keyfile=" + filepath.Join(first, pki.TLSKey),
	})
	create := func(name string) int64 {
		object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"test": "sites"}}}
		return must(strconv.ParseInt(must(server.ConfigMaps().Create(t.Context(), object, metav1.CreateOptions{}))(t).ResourceVersion, 10, 64))(t)
	}
	watch := must(server.ConfigMaps().Watch(t.Context(), metav1.ListOptions{LabelSelector: "test=sites"}))(t)
	create("before")
	p.switchOver()
	t.Log("after the switchover, it took writes again in", server.AwaitSteady())
	revision := create("between")
	for _, want := range []string{"before", "between"} {
		if object, ok := (<-watch.ResultChan()).Object.(*corev1.ConfigMap); !ok || object.Name != want {
			t.Fatalf("the watch broke before %s", want)
		}
	}

	awaitCopy(p.standby, revision)
	p.primary.Kill()
	p.west.cut()
	p.standby.Run("promote", "--confirm", "main")
	t.Log("after the failover, it took writes again in", server.AwaitSteady())
	create("after")
	local.Eventually(t, "its cache to have all three", func() bool {
		list, err := server.ConfigMaps().List(t.Context(), metav1.ListOptions{LabelSelector: "test=sites", ResourceVersion: "0"})
		return err == nil && len(list.Items) == 3
	})
}
