package agentcmd

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAConfigurationOverTheLimitIsRefusedByName(t *testing.T) {
	const config = `{"format": 1, "name": "m-0", "address": {"host": "localhost", "port": 2379}, "dataDir": "/d", "runDir": "/r", "certDir": "/c"}`
	path := filepath.Join(t.TempDir(), "agent.json")
	for _, over := range []int{0, 1} {
		if err := os.WriteFile(path, []byte(config+strings.Repeat(" ", 1<<20+over-len(config))), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := readConfig(path); (err != nil) != (over > 0) || err != nil && !strings.Contains(err.Error(), "1024 KiB") {
			t.Errorf("%d bytes over: got %v", over, err)
		}
	}
}
