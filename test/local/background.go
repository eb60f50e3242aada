package local

import (
	"net"
	"os/exec"
	"testing"
	"time"

	"quorate.dev/quorate/internal/sys/child"
)

// FreePort returns a port on loopback that nothing listens on.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// Background runs another program until the test ends, and shows the end of its output if the test fails.
// The command must come from exec.CommandContext, and is ended by its Cancel.
func Background(t testing.TB, cmd *exec.Cmd) (output func() string) {
	t.Helper()
	printed := &lockedBuffer{}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = printed, printed, time.Second
	exited, err := child.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s:\n%s", cmd.Path, tail(printed.String(), 25))
		}
		_ = cmd.Cancel()
		defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
		<-exited
	})
	return printed.String
}
