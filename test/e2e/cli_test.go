//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (c *cluster) file(spec string) string {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "cluster.yaml")
	must(c.t, os.WriteFile(path, []byte(c.document(spec)), 0o600))
	return path
}

// plugin runs `kubectl quorate`.
func (c *cluster) plugin(args ...string) string {
	c.t.Helper()
	output := run(c.t, "kubectl", append([]string{"quorate", "--namespace", c.Namespace}, args...)...)
	c.t.Logf("$ kubectl quorate %s\n%s", strings.Join(args, " "), output)
	return output
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}
