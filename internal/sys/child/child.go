// Package child starts processes that do not outlive their parent.
package child

import (
	"os/exec"
	"runtime"
)

// Start starts the command in a process group of its own, out of reach of the terminal's Ctrl-C.
// The channel delivers the result of cmd.Wait.
func Start(cmd *exec.Cmd) (<-chan error, error) {
	cmd.SysProcAttr = attributes()
	started, exited := make(chan error), make(chan error, 1)
	go func() {
		// Linux signals the child when the thread that started it ends, not the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		resume := stopYielding()
		err := cmd.Start()
		resume()
		started <- err
		if err == nil {
			exited <- cmd.Wait()
		}
	}()
	return exited, <-started
}
