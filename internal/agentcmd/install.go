package agentcmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// install copies this program, for an image that has no cp, and quorate from beside it. That is the backup
// worker, and is there even with backups off: a pod cannot be changed while a recovery waits for it.
func install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program: %w", err)
	}
	return errors.Join(
		copyProgram(self, filepath.Join(dir, "quorate-agent")),
		copyProgram(filepath.Join(filepath.Dir(self), "quorate"), filepath.Join(dir, "quorate")),
	)
}

// copyProgram does not sync, since the copy is scratch.
func copyProgram(source, target string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err = errors.Join(err, to.Close()); err != nil {
		return fmt.Errorf("copy %s to %s: %w", source, target, err)
	}
	return os.Rename(to.Name(), target)
}
