//go:build long

package integration

import (
	"encoding/json"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/test/local"
)

func TestDrillWithoutClientTLS(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "tls: {client: Disabled}")
	local.Says(t, c.Run("env"), "ETCDCTL_ENDPOINTS=http://", "unset ETCDCTL_CERT")
	before := c.Status()
	var result load.Result
	if err := json.Unmarshal([]byte(c.Run("drill", "--pause", "50ms", "-o", "json")), &result); err != nil || !result.Clean() {
		t.Errorf("drill: %v; error: %v", result, err)
	}
	restartOrder(t, before, c.Status())
	if left, err := c.Client().Get(c.Context(), "", clientv3.WithFromKey(), clientv3.WithCountOnly()); err != nil || left.Count != 0 {
		t.Errorf("the drill left keys behind: %v; error: %v", left, err)
	}
}
