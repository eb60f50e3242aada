//go:build linux

package lab

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/deploy/oci"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/lab/internal/daemon"
)

const (
	pauseImage    = "lab.invalid/pause:1"
	importTimeout = 3 * time.Minute
)

// EtcdImage is the upstream name of an etcd release's image.
func EtcdImage(version string) string { return "gcr.io/etcd-development/etcd:v" + version }

// ImportImage loads an image tarball into every node. All must be powered on.
func (l *Lab) ImportImage(ctx context.Context, tar string) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, h := range l.nodeHosts() {
		group.Go(func() error { return l.importInto(ctx, h, tar) })
	}
	return group.Wait()
}

// ImportEtcd builds an etcd release and loads it into every node as EtcdImage(version).
func (l *Lab) ImportEtcd(ctx context.Context, version string) error {
	tar, err := l.home.etcdTarball(ctx, version)
	if err != nil {
		return err
	}
	return l.ImportImage(ctx, tar)
}

func (l *Lab) importInto(ctx context.Context, h host, tar string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, importTimeout)
	defer cancel()
	file, err := os.Open(tar)
	if err != nil {
		return fmt.Errorf("import an image: %w", err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	cmd, err := l.Command(ctx, h.name, "ctr", "--namespace=k8s.io", "images", "import", "-")
	if err != nil {
		return err
	}
	cmd.Stdin = file
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("import %s into %s: %w: %s", tar, h.name, err, out)
	}
	return nil
}

// preload waits for a new node's containerd and gives it the images.
func (l *Lab) preload(ctx context.Context, h host, tarballs []string) error {
	err := await(ctx, "containerd on "+h.name, l.home.daemon(h.name), func(context.Context) error {
		pid, err := l.initPID(h.name)
		if err != nil {
			return err
		}
		// Until the node has mounted its own /run, this path is the host's containerd.
		const socket = "/run/containerd/containerd.sock"
		own, err := os.Stat(fmt.Sprintf("/proc/%d/root%s", pid, socket))
		if hosts, hostErr := os.Stat(socket); err == nil && hostErr == nil && os.SameFile(own, hosts) {
			return errors.New("the node is still booting")
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, tar := range tarballs {
		if err := l.importInto(ctx, h, tar); err != nil {
			return err
		}
	}
	return nil
}

// tarballs builds the images that nodes start with: pause, the newest etcd, and any others asked for.
func (h home) tarballs(ctx context.Context, olderEtcd []string) ([]string, error) {
	pause, err := etcdbuild.Build(ctx, "./test/lab/cmd/pause")
	if err != nil {
		return nil, err
	}
	tar, err := h.pack(oci.Spec{
		Name: pauseImage, Files: map[string]string{"/pause": pause}, Entrypoint: []string{"/pause"}, User: "65535:65535",
	})
	if err != nil {
		return nil, err
	}
	tarballs := []string{tar}
	for _, version := range append([]string{etcdbuild.Latest}, olderEtcd...) {
		tar, err := h.etcdTarball(ctx, version)
		if err != nil {
			return nil, err
		}
		tarballs = append(tarballs, tar)
	}
	return tarballs, nil
}

// etcdTarball copies what matters about upstream's image: the paths, root, no shell and no entrypoint.
func (h home) etcdTarball(ctx context.Context, version string) (string, error) {
	etcd, err := etcdbuild.Etcd(ctx, version)
	if err != nil {
		return "", err
	}
	etcdctl, err := etcdbuild.Etcdctl(ctx)
	if err != nil {
		return "", err
	}
	const dest = "/usr/local/bin/etcd"
	return h.pack(oci.Spec{
		Name:  EtcdImage(version),
		Files: map[string]string{dest: etcd, "/usr/local/bin/etcdctl": etcdctl},
		Cmd:   []string{dest},
		User:  "0",
		Env:   []string{"PATH=" + daemon.Path},
	})
}

// pack writes an image, unless the same one is cached.
func (h home) pack(spec oci.Spec) (string, error) {
	inputs := fmt.Append(nil, spec)
	for _, dest := range slices.Sorted(maps.Keys(spec.Files)) {
		content, err := os.ReadFile(spec.Files[dest])
		if err != nil {
			return "", fmt.Errorf("pack %s: %w", spec.Name, err)
		}
		inputs = fmt.Append(inputs, sha256.Sum256(content))
	}
	sum := sha256.Sum256(inputs)
	tar := h.path("images", fmt.Sprintf("%x.tar", sum[:8]))
	if exists(tar) {
		return tar, nil
	}
	return tar, oci.Write(tar, spec)
}
