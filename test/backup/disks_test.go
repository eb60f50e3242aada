//go:build long

package backup

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"quorate.dev/quorate/test/local"
)

func TestDisksThatAreMovedAwayAndBackServeAgain(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	before, want := c.Status(), write(c, t, "kept")
	for _, m := range before.Members {
		check(t, os.Rename(filepath.Join(m.DataDir, "etcd"), m.DataDir+".away"))
	}
	c.Await("the data is missed", func(s local.Status) bool {
		return s.Reason() == "DataLost" && !strings.Contains(fmt.Sprint(s.Members), "Draining") && strings.Count(fmt.Sprint(s.Members), "Waiting") == 3
	})
	// One comes back under a running agent, and the others while there is none.
	for i, m := range before.Members {
		if check(t, os.Rename(m.DataDir+".away", filepath.Join(m.DataDir, "etcd"))); i == 0 {
			c.Await("the first is back", func(s local.Status) bool { return s.Member(m.Name).EtcdPID != 0 })
			c.Stop()
		}
	}
	c.Start()
	if after := c.AwaitHealthy(); after.Epoch != 0 || after.ClusterID != before.ClusterID {
		t.Errorf("afterwards: %+v", after)
	}
	mustHold(c, t, want)
}

func TestALoneMemberIsRecoveredFromItsDatabase(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(wal string) error{
		"with no WAL": os.Remove,
		"with a damaged WAL": func(wal string) error {
			file, err := os.OpenFile(wal, os.O_WRONLY, 0)
			if err == nil {
				defer file.Close()
				_, err = file.WriteAt([]byte("XXXXXXXXXXXXXXXX"), 900)
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := local.Up(t, "replicas: 1")
			for range 3 {
				write(c, t, "early")
			}
			disk, want := c.Status().Members[0].DataDir, write(c, t, "kept")
			c.Stop()
			check(t, harm(must(filepath.Glob(filepath.Join(disk, "etcd", "member", "wal", "*.wal")))(t)[0]))
			c.Start()
			c.Await("the damage is named", func(s local.Status) bool { return s.Reason() == "DataLost" })
			local.Says(t, c.Run("recover", "--dry-run"), fmt.Sprint("revision ", want.revision), "the disk of main-0")
			c.Run("recover", "--confirm", "main")
			mustHold(c, t, want)

			local.Says(t, c.Run("status"), "of old data")
			kept := strings.Fields(grep(c.Run("member", "set-aside"), "main-0/"))[0]
			c.Refused([]string{"member", "set-aside", "--delete", "main-0/../etcd"}, "nothing named")
			c.Run("member", "set-aside", "--delete", kept)
			local.Says(t, c.Run("member", "set-aside"), "No member")
		})
	}
}

func TestSnapshotsAreReadAsPeopleKeepThem(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1")
	want := write(c, t, "kept")
	snapshot := must(io.ReadAll(must(c.Client().SnapshotWithVersion(c.Context()))(t).Snapshot))(t)
	write(c, t, "later")
	file := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "snapshot.db")
		check(t, os.WriteFile(path, content, 0o600))
		return path
	}
	var gzipped, zipped bytes.Buffer
	gzipper, zipper := gzip.NewWriter(&gzipped), zip.NewWriter(&zipped)
	must(gzipper.Write(snapshot))(t)
	must(must(zipper.Create("README"))(t).Write([]byte("of the night")))(t)
	must(must(zipper.Create("any name"))(t).Write(snapshot))(t)
	check(t, gzipper.Close())
	check(t, zipper.Close())
	for _, packed := range [][]byte{gzipped.Bytes(), zipped.Bytes(), must(zstd.NewWriter(nil))(t).EncodeAll(snapshot, nil)} {
		local.Says(t, c.Run("restore", "--from", file(packed), "--dry-run"), fmt.Sprintf("revision %d, with 4 keys", want.revision))
		c.Refused([]string{"restore", "--from", file(packed[:len(packed)/2]), "--dry-run"}, "truncated")
	}
	bare := snapshot[:len(snapshot)-32]
	c.Refused([]string{"restore", "--from", file(bare[:len(bare)-4096]), "--unchecked", "--dry-run"}, "truncated")
	c.Refused([]string{"restore", "--from", file(bare), "--confirm", "main"}, "bare database", "--unchecked")
	c.Run("restore", "--from", file(bare), "--unchecked", "--confirm", "main")
	mustHold(c, t, want)
}
