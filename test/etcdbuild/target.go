package etcdbuild

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// buildTimeout covers a cold module cache and a cold build cache on two cores.
const buildTimeout = 15 * time.Minute

// A target is one binary to build.
type target struct {
	module string // directory of its go.mod, from the repository's root
	pkg    string
	output string // under bin/
	race   bool
}

// build always asks the go command, which relinks only when an input changed.
func (t target) build(ctx context.Context) (_ string, err error) {
	ctx, cancel := context.WithTimeout(ctx, buildTimeout)
	defer cancel()

	root, err := repositoryRoot()
	if err != nil {
		return "", err
	}
	output := filepath.Join(root, "bin", t.output)
	dir, name := filepath.Split(output)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("build %s: %w", t.pkg, err)
	}

	lock := flock.New(filepath.Join(dir, "."+name+".lock"))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", fmt.Errorf("wait for another build of %s: %w", output, err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	// Without a VCS stamp, a new commit alone does not replace a binary that tests are running.
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-race="+strconv.FormatBool(t.race), "-o", output, t.pkg)
	cmd.Dir = filepath.Join(root, t.module)
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	if t.race {
		cmd.Env = append(cmd.Env, "CGO_ENABLED=1")
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build %s in %s: %w\n%s", t.pkg, cmd.Dir, err, strings.TrimSpace(string(out)))
	}
	return output, nil
}

// repositoryRoot looks upward from the working directory. It looks for this
// package and not for a go.mod, because tools/ holds modules of its own.
func repositoryRoot() (string, error) {
	start, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("find the repository: %w", err)
	}
	for dir := start; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "etcdbuild", "etcdbuild.go")); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("%s is outside the Quorate repository: run this from a checkout", start)
		}
	}
}
