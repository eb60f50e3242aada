//go:build !linux

package child

import "syscall"

// Only Linux ends a child whose parent was killed.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
