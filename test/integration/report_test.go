//go:build !releases

package integration

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/test/local"
)

func TestReportHasTheLogsAndNoSecret(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1\nauth: {users: [{name: app, credential: Password}]}")
	c.Run("certs", "rotate", "--wait") // From here on, the record holds the CAs' keys.
	must(c.Client().Put(c.Context(), "key", "a stored value"))
	path := filepath.Join(t.TempDir(), "report.tar.gz")
	c.Run("report", "-o", path)
	c.Refused([]string{"report", "-o", path}, "file exists", "-o")

	var all strings.Builder
	archive := tar.NewReader(must(gzip.NewReader(must(os.Open(path)))))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		all.WriteString(header.Name + "\n" + string(must(io.ReadAll(archive))))
	}
	local.Says(t, all.String(), "logs/main-0.log", "the member is Serving", "main is healthy", `"decision": "settled"`, "cluster.json")
	secrets := []string{"a stored value", string(must(hostdir.Dir(c.Dir).Known()).Record.Founding.Token)}
	err := filepath.WalkDir(c.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "password" {
			secrets = append(secrets, string(must(os.ReadFile(path))))
		} else if err == nil && strings.HasSuffix(path, ".key") {
			secrets = append(secrets, strings.Split(string(must(os.ReadFile(path))), "\n")[1])
		}
		return err
	})
	if err != nil || len(secrets) < 8 {
		t.Fatalf("%d secrets were found: %v", len(secrets), err)
	}
	for _, secret := range secrets {
		if strings.Contains(all.String(), secret) {
			t.Errorf("the report holds %q", secret)
		}
	}
	c.Stop()
	local.Says(t, c.Run("report", "-o", path+".down"), "Wrote")
}
