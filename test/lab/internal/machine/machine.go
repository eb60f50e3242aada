//go:build linux

// Package machine is the first process of a simulated machine. It runs in new
// PID and mount namespaces, so when it is killed the kernel ends every other
// process of the machine and drops its mounts.
package machine

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// CloneFlags are the namespaces that Boot must be started in.
const CloneFlags = syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC

// Spec describes a machine.
type Spec struct {
	Hostname string
	Binds    []Bind
	Sysctls  map[string]string // what programs read under /proc/sys; the kernel's values do not change
	Services []Service
}

// A Bind shows Source at Target, on this machine only.
type Bind struct{ Source, Target string }

// A Service is a program that is restarted whenever it ends.
type Service struct {
	Argv []string
	Log  string
}

// Boot runs the machine whose Spec is in a JSON file. It returns only on failure.
func Boot(specFile string) error {
	if os.Getpid() != 1 {
		return errors.New("a machine must be the first process of a PID namespace: use `lab power-on`")
	}
	data, err := os.ReadFile(specFile)
	if err != nil {
		return fmt.Errorf("read the machine's description: %w", err)
	}
	var spec Spec
	if err := json.Unmarshal(data, &spec); err != nil {
		return fmt.Errorf("parse %s: %w", specFile, err)
	}
	if err := syscall.Sethostname([]byte(spec.Hostname)); err != nil {
		return fmt.Errorf("set the host name: %w", err)
	}
	if err := mountAll(spec.Binds); err != nil {
		return err
	}
	if err := maskSysctls(spec.Sysctls); err != nil {
		return err
	}
	return supervise(spec.Services)
}

// maskSysctls covers each setting with a plain file in the machine's own /run.
func maskSysctls(values map[string]string) error {
	for key, value := range values {
		mask := filepath.Join("/run/sysctl", key)
		err := os.MkdirAll(filepath.Dir(mask), 0o755)
		if err == nil {
			err = os.WriteFile(mask, []byte(value+"\n"), 0o644)
		}
		if err == nil {
			err = syscall.Mount(mask, filepath.Join("/proc/sys", key), "", syscall.MS_BIND, "")
		}
		// A kernel may be built without the setting.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("mask sysctl %s: %w", key, err)
		}
	}
	return nil
}

type mount struct {
	source, target, fstype string
	flags                  uintptr
}

func mountAll(binds []Bind) error {
	// First, so that none of the other mounts reaches the host.
	mounts := []mount{{target: "/", flags: syscall.MS_REC | syscall.MS_PRIVATE}}
	for _, b := range binds {
		mounts = append(mounts, mount{source: b.Source, target: b.Target, flags: syscall.MS_BIND})
	}
	mounts = append(mounts,
		mount{source: "proc", target: "/proc", fstype: "proc"},
		mount{source: "tmpfs", target: "/run", fstype: "tmpfs"},
	)
	// These settings have no namespace, so a write would change the host.
	for _, name := range []string{"kernel", "vm"} {
		dir := filepath.Join("/proc/sys", name)
		mounts = append(mounts,
			mount{source: dir, target: dir, flags: syscall.MS_BIND},
			mount{target: dir, flags: syscall.MS_BIND | syscall.MS_REMOUNT | syscall.MS_RDONLY},
		)
	}
	// Containers receive the kubelet's mounts by propagation.
	mounts = append(mounts, mount{target: "/", flags: syscall.MS_REC | syscall.MS_SHARED})

	for _, m := range mounts {
		if err := syscall.Mount(m.source, m.target, m.fstype, m.flags, ""); err != nil {
			return fmt.Errorf("mount %q on %s: %w", m.source, m.target, err)
		}
	}
	return nil
}
