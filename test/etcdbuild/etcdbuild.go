// Package etcdbuild compiles the programs that tests run: stock etcd, etcdctl
// and this repository's own commands. Binaries are static and land in bin/.
// It needs only the Go toolchain, and many processes may call it at once.
package etcdbuild

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
)

// The etcd releases that Etcd can build.
const (
	V35    = "3.5.36"
	V36    = "3.6.17"
	V37    = "3.7.4"
	Latest = V37
)

const serverPackage = "go.etcd.io/etcd/server/v3"

// One module can hold only one version of etcd, so each older release has its own.
var releases = map[string]target{
	V35: {module: "tools/etcd-3.5", pkg: serverPackage},
	V36: {module: "tools/etcd-3.6", pkg: serverPackage},
	V37: {module: ".", pkg: "./test/etcdbuild/etcd"},
}

// Etcd builds an etcd release and returns the absolute path of bin/etcd/<version>/etcd.
func Etcd(ctx context.Context, version string) (string, error) {
	t, ok := releases[version]
	if !ok {
		return "", fmt.Errorf("etcd %q is not pinned: use %s, %s or %s", version, V35, V36, V37)
	}
	t.output = filepath.Join("etcd", version, "etcd")
	return t.build(ctx)
}

// Etcdctl builds the newest etcdctl and returns the absolute path of bin/etcdctl.
func Etcdctl(ctx context.Context) (string, error) {
	return target{module: "tools/etcdctl", pkg: "go.etcd.io/etcd/etcdctl/v3", output: "etcdctl"}.build(ctx)
}

// Build builds a main package of this repository, named from its root as in
// "./cmd/quorate", and returns the absolute path of bin/<last element>.
func Build(ctx context.Context, pkg string) (string, error) {
	return target{module: ".", pkg: pkg, output: path.Base(pkg)}.build(ctx)
}

// Quorate builds quorate and, beside it, quorate-agent, and returns the path of the first. With race,
// both are in bin/race/, and the agent has the race detector.
func Quorate(ctx context.Context, race bool) (string, error) {
	dir := ""
	if race {
		dir = "race"
	}
	if _, err := (target{module: ".", pkg: "./cmd/quorate-agent", output: filepath.Join(dir, "quorate-agent"), race: race}).build(ctx); err != nil {
		return "", err
	}
	if !race { // So some tests have quorate for a worker.
		if _, err := Build(ctx, "./cmd/quorate-backup"); err != nil {
			return "", err
		}
	}
	return target{module: ".", pkg: "./cmd/quorate", output: filepath.Join(dir, "quorate")}.build(ctx)
}
