package backup

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"quorate.dev/quorate/test/local"
)

// It runs alone: a program that is being written cannot be run while another test forks.
func TestTheWorkerServesAStoreThatQuorateLeavesOut(t *testing.T) {
	var asked atomic.Bool
	fakeAzure := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked.Store(true)
		_, _ = w.Write([]byte("<EnumerationResults><Blobs/></EnumerationResults>"))
	}))
	defer fakeAzure.Close()
	list := func(program string) string {
		cmd := exec.CommandContext(t.Context(), program, "backup", "list", "--from",
			"azblob://container/main?protocol=http&localemu=true&domain="+strings.TrimPrefix(fakeAzure.URL, "http://"))
		cmd.Env = []string{"AZURE_STORAGE_ACCOUNT=account", "AZURE_STORAGE_KEY=a2V5"}
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	program, alone := must(local.Program())(t), filepath.Join(t.TempDir(), "quorate")
	check(t, os.WriteFile(alone, must(os.ReadFile(program))(t), 0o700))
	local.Says(t, list(alone), "install quorate-backup beside it")
	if output := list(program); !asked.Load() {
		t.Errorf("the store was not asked: %s", output)
	}
}
