//go:build e2e && long && linux

package e2e

import (
	"testing"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/test/etcdbuild"
)

func TestDrillAndReplaceWorkFromOutside(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before, kept := c.status(), c.remember()
	if result := decode[load.Result](t, c.quorate("drill", "--writers=4", "-o", "json")); !result.Clean() {
		t.Errorf("the drill: %s", result)
	}
	c.awaitRestarted(before)
	flow := c.traffic()
	c.plugin("member", "replace", before.Leader, "--wait")
	flow.expectClean()
	if after := c.status(); memberNamed(after, before.Leader).Name != "" || zonesOf(after) != "z1 z2 z3" {
		t.Errorf("after replacing %s: %+v", before.Leader, after)
	}
	contains(t, c.kubectl("get", "pvc", "--selector=quorate.dev/set-aside"), before.Leader)
	kept()

	// What env prints, with the port-forward that it asks for, is all that etcdctl needs.
	etcdctl, err := etcdbuild.Etcdctl(t.Context())
	must(t, err)
	const script = `export XDG_CACHE_HOME="$3"; eval "$(quorate env -n "$1")" || exit
kubectl port-forward -n "$1" service/main-client 2379 >/dev/null 2>&1 &
trap 'kill $!' EXIT
"$2" get kept --dial-timeout=30s --command-timeout=30s`
	contains(t, run(t, "sh", "-c", script, "sh", c.Namespace, etcdctl, t.TempDir()), "kept\n"+c.Namespace)
}
