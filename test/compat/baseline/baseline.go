// Package baseline builds the commit that Quorate stays compatible with, from the repository's history.
// Its source and programs are kept in bin/_baseline.
package baseline

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Image is the name of the commit's image.
const Image = "quorate.dev/quorate:" + Commit

// Commit is the oldest version whose clusters, backups and programs must go on working.
const Commit = "6f19925"

// Source returns the root of the commit's tree.
func Source(t testing.TB) string {
	t.Helper()
	dir, err := source()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Quorate returns the commit's quorate. Its quorate-agent is beside it.
func Quorate(t testing.TB) string {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(Source(t), "bin", "quorate")
}

// BuildImage runs the commit's `make image`, and returns the root of its tree.
func BuildImage() (string, error) {
	dir, err := source()
	if err != nil {
		return "", err
	}
	return dir, alone(dir, func() error { return run(dir, "make", "image", "IMAGE="+Image) })
}

var build = sync.OnceValue(func() error {
	dir, err := source()
	if err != nil {
		return err
	}
	return alone(dir, func() error { return run(dir, "go", "build", "-buildvcs=false", "-o", "bin/", "./cmd/...") })
})

var source = sync.OnceValues(func() (string, error) {
	module, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the repository: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	// The go command passes over a directory whose name begins with an underscore.
	dir := filepath.Join(root, "bin", "_baseline", Commit)
	return dir, alone(dir, func() error {
		if _, err := os.Stat(dir); err == nil {
			return nil
		}
		return extract(root, dir)
	})
})

// extract leaves either the whole tree or none.
func extract(root, dir string) error {
	if err := run(root, "git", "cat-file", "-e", Commit+"^{commit}"); err != nil {
		return fmt.Errorf("this checkout lacks commit %s; if it is a shallow clone, run `git fetch --unshallow`: %w", Commit, err)
	}
	scratch, err := os.MkdirTemp(filepath.Dir(dir), "extract")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := run(root, "git", "archive", "--prefix=tree/", "-o", filepath.Join(scratch, "tree.tar"), Commit); err != nil {
		return err
	}
	if err := run(scratch, "tar", "-xf", "tree.tar"); err != nil {
		return err
	}
	return os.Rename(filepath.Join(scratch, "tree"), dir)
}

// alone keeps the tests of other packages out of dir meanwhile.
func alone(dir string, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return work()
}

func run(dir string, argv ...string) error {
	cmd := exec.CommandContext(context.Background(), argv[0], argv[1:]...)
	cmd.Dir = dir
	// MAKEFLAGS would hand the variables of today's make to the commit's.
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off", "MAKEFLAGS=")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, out)
	}
	return nil
}
