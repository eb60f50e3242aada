//go:build e2e && linux

package kubernetes

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/sys/version"
	"quorate.dev/quorate/test/local"
)

func TestTheChartAndTheImage(t *testing.T) {
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	lab := func(args ...string) string {
		t.Helper()
		out, err := exec.CommandContext(context.Background(), filepath.Join(root, "bin", "lab"), args...).CombinedOutput()
		if err != nil {
			t.Fatalf("lab %s: %v\n%s", strings.Join(args, " "), err, out)
		}
		return string(out)
	}
	lab("up", "--nodes=3")
	t.Cleanup(func() { lab("down") })
	release := filepath.Join(root, "dist", "release")
	lab("import", filepath.Join(release, "quorate_"+version.Version+"_image.tar"))
	const script = `cd "$0"; tar -xzf "$1/quorate_$2_linux_$3.tar.gz"
		helm install quorate "$1/quorate-$2.tgz" --namespace quorate --create-namespace --wait --timeout 3m
		echo '{apiVersion: quorate.dev/v1alpha1, kind: EtcdCluster}' | ./quorate apply --namespace default -f - --wait --timeout 3m
		./quorate drill main --namespace default --timeout 3m`
	local.Says(t, lab("exec", "client", "sh", "-ec", script, t.TempDir(), release, version.Version, runtime.GOARCH), "Failed        0\n")
}
