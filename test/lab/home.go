//go:build linux

package lab

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"quorate.dev/quorate/test/lab/internal/daemon"
	"quorate.dev/quorate/test/lab/internal/netns"
)

// HomeVariable names the lab's directory. Labs with different homes do not meet.
const HomeVariable = "QUORATE_LAB"

// home is the directory of a lab. tools/ and images/ are caches; run/ lasts from up to down.
type home string

func findHome() (home, error) {
	dir, err := filepath.Abs(cmp.Or(os.Getenv(HomeVariable), filepath.Join(os.TempDir(), "quorate-lab")))
	if err != nil {
		return "", fmt.Errorf("resolve $%s: %w", HomeVariable, err)
	}
	for _, hidden := range []string{"/run", "/var/run", nodeStateDir, nodeLogDir} {
		if strings.HasPrefix(dir+"/", hidden+"/") {
			return "", fmt.Errorf("nodes have a %s of their own and could not see %s: set $%s to another directory", hidden, dir, HomeVariable)
		}
	}
	return home(dir), home(dir).checkOwner()
}

// claimHome finds the home and makes it if need be.
func claimHome() (home, error) {
	if os.Geteuid() != 0 {
		return "", errors.New("the lab makes namespaces and cgroups, which needs root: use sudo")
	}
	h, err := findHome()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(string(h), 0o755); err != nil {
		return "", fmt.Errorf("make the lab's home: %w", err)
	}
	return h, h.checkOwner()
}

// checkOwner matters because root runs programs from here, and anyone may make a directory in /tmp.
func (h home) checkOwner() error {
	info, err := os.Lstat(string(h))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("inspect the lab's home: %w", err)
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || stat.Uid != 0 || !info.IsDir() || info.Mode()&0o022 != 0 {
		return fmt.Errorf("%s must be a directory that only root can write: set $%s to another", h, HomeVariable)
	}
	return nil
}

func (h home) path(parts ...string) string { return filepath.Join(string(h), filepath.Join(parts...)) }
func (h home) run(parts ...string) string  { return h.path("run", filepath.Join(parts...)) }
func (h home) tool(name string) string     { return h.path("tools", "bin", name) }
func (h home) log(name string) string      { return h.run("logs", name+".log") }
func (h home) shapeFile() string           { return h.run("lab.json") }

func (h home) daemon(name string) daemon.Daemon {
	return daemon.Daemon{PIDFile: h.run("pids", name), Log: h.log(name)}
}

// prefix begins the names of this lab's network namespaces and cgroups.
func (h home) prefix() string {
	sum := sha256.Sum256([]byte(h))
	return fmt.Sprintf("quorate-%x-", sum[:3])
}

func (h home) namespace(host string) netns.Namespace { return netns.Namespace(h.prefix() + host) }

func writeFile(path string, data []byte) error {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, data, 0o644)
	}
	if err != nil {
		return fmt.Errorf("write a file: %w", err)
	}
	return nil
}

func writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return fmt.Errorf("encode %s: %w", path, err)
	}
	return writeFile(path, data)
}
