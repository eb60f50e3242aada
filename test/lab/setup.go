//go:build linux

package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/test/lab/internal/daemon"
)

const installTimeout = 15 * time.Minute

// VersionVariable chooses the release of Kubernetes, among those that conda-forge has. Each needs a home of its own.
const VersionVariable = "QUORATE_LAB_KUBERNETES"

var kubernetesVersion = cmp.Or(os.Getenv(VersionVariable), "1.34.3")

// debianPackages maps a program to the package that has it.
var debianPackages = map[string]string{
	"conntrack":  "conntrack",
	"containerd": "containerd",
	"ip":         "iproute2",
	"iptables":   "iptables",
	"nft":        "nftables",
	"promtool":   "prometheus",
	"runc":       "runc",
}

var condaPackages = []string{
	"kubernetes-server=" + kubernetesVersion, "kubernetes-client=" + kubernetesVersion, "coredns", "kubernetes-helm>=4",
}

// Setup installs what the lab lacks and builds its images, including those of
// the older etcd releases named. It is the only step that needs a network.
func Setup(ctx context.Context, progress io.Writer, olderEtcd ...string) error {
	h, err := claimHome()
	if err != nil {
		return err
	}
	if _, err := exec.LookPath("micromamba"); err != nil && !h.hasTools() {
		return errors.New("the lab gets Kubernetes from conda-forge with micromamba, which is not on PATH: install it and run `lab setup` again")
	}
	if missing := missingDebianPackages(); len(missing) > 0 {
		if _, err := exec.LookPath("apt-get"); err != nil {
			return fmt.Errorf("there is no apt-get: install your system's equivalents of %s", strings.Join(missing, ", "))
		}
		if err := install(ctx, progress, "apt-get", "update", "-q"); err != nil {
			return err
		}
		args := append([]string{"install", "-qy", "--no-install-recommends"}, missing...)
		if err := install(ctx, progress, "apt-get", args...); err != nil {
			return err
		}
	}
	if !h.hasTools() {
		args := append([]string{"create", "-qy", "-p", h.path("tools"), "--override-channels", "-c", "conda-forge"}, condaPackages...)
		if err := install(ctx, progress, "micromamba", args...); err != nil {
			return err
		}
	}
	_, err = h.tarballs(ctx, olderEtcd)
	return err
}

func install(ctx context.Context, progress io.Writer, program string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	cmd.Stdout, cmd.Stderr = progress, progress
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return nil
}

func missingDebianPackages() []string {
	var missing []string
	for _, program := range slices.Sorted(maps.Keys(debianPackages)) {
		if !slices.ContainsFunc(filepath.SplitList(daemon.Path), func(dir string) bool { return exists(filepath.Join(dir, program)) }) {
			missing = append(missing, debianPackages[program])
		}
	}
	if _, err := cniPlugins(); err != nil {
		missing = append(missing, "containernetworking-plugins")
	}
	return missing
}

// cniPlugins finds the directory of the standard CNI plugins.
func cniPlugins() (string, error) {
	for _, dir := range []string{"/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin"} {
		if exists(filepath.Join(dir, "ptp")) {
			return dir, nil
		}
	}
	return "", errors.New("the CNI plugins are missing: run `lab setup`")
}

func (h home) hasTools() bool {
	for _, name := range []string{apiServer, controllerManager, scheduler, "kubelet", "kube-proxy", "kubectl", "coredns", "helm"} {
		if !exists(h.tool(name)) {
			return false
		}
	}
	// conda records each package in a file named after its version.
	records, err := filepath.Glob(h.path("tools", "conda-meta", "kubernetes-server-"+kubernetesVersion+"-*"))
	return err == nil && len(records) > 0
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
