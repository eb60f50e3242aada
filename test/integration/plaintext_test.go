//go:build long || releases

package integration

import (
	"errors"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"quorate.dev/quorate/test/local"
)

func TestAuthWithoutTLSBreaksNoProbeRolloutOrBackup(t *testing.T) {
	t.Parallel()
	plain := "tls: {client: Disabled}\nbackup: {url: \"file://" + t.TempDir() + "\"}"
	c := local.Up(t, plain+"\nauth: {users: [{name: app, permissions: [{prefix: /app/}]}]}")
	if _, err := c.Client().Get(c.Context(), "/app/key"); !errors.Is(err, rpctypes.ErrUserEmpty) {
		t.Errorf("with no password: %v", err)
	}
	if _, err := connectAs(t, c, "app").Put(c.Context(), "/app/key", ""); err != nil {
		t.Error(err)
	}
	c.Run("drill")
	c.Run("backup", "now")
	c.Run("backup", "verify")
	c.Apply(plain + "\nauth: {enabled: false}")
	if _, err := c.Client().Get(c.Context(), "/app/key"); err != nil {
		t.Errorf("with auth off again: %v", err)
	}
}
