package agentcmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"quorate.dev/quorate/internal/backup/job"
)

const copyStep = 2 << 20

// install copies this program, for an image that has no cp, and the backup worker from beside it. That is there
// even with backups off: a pod cannot be changed while a recovery waits for it.
func install(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program: %w", err)
	}
	worker := job.Program
	if _, err := os.Stat(filepath.Join(filepath.Dir(self), worker)); err != nil { // A user's own image may lack it.
		worker = "quorate"
	}
	return errors.Join(
		copyProgram(self, filepath.Join(dir, "quorate-agent")),
		copyProgram(filepath.Join(filepath.Dir(self), worker), filepath.Join(dir, worker)),
	)
}

// copyProgram syncs as it goes. The end of the container would otherwise write the whole copy back at
// once, and every etcd on the same disk would wait for that.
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
	for copied := int64(copyStep); copied > 0 && err == nil; {
		copied, err = io.Copy(to, io.LimitReader(from, copyStep))
		err = errors.Join(err, to.Sync())
	}
	if err = errors.Join(err, to.Close()); err != nil {
		return fmt.Errorf("copy %s to %s: %w", source, target, err)
	}
	return os.Rename(to.Name(), target)
}
