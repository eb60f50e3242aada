package backup

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// directory is a store on this machine.
type directory string

func newStore(t testing.TB) directory { return directory(filepath.Join(t.TempDir(), "the backups")) }

func (d directory) url() string { return (&url.URL{Scheme: "file", Path: string(d)}).String() }

// spec is the line that turns on backups to the store, with any further fields.
func (d directory) spec(fields ...string) string {
	return fmt.Sprintf("backup: {%s}", strings.Join(append(fields, fmt.Sprintf("url: %q, interval: 1s", d.url())), ", "))
}

// files lists the objects in one kind of directory, the oldest first.
func (d directory) files(t testing.TB, kind string) []string {
	return must(filepath.Glob(filepath.Join(string(d), "cluster-*", "epoch-*", kind, "*Z")))(t)
}

// fingerprint changes whenever anything is written but a head, by which a writer shows that it is alive.
func (d directory) fingerprint(t testing.TB) string {
	var text strings.Builder
	check(t, filepath.WalkDir(string(d), func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && !info.IsDir() && !strings.HasPrefix(info.Name(), "head") {
			fmt.Fprintln(&text, path, info.ModTime())
		}
		return nil
	}))
	return text.String()
}
