package agentcmd

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// install copies this program, for an image that has no cp. The copy is scratch, so it is not synced.
func install(target string) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program: %w", err)
	}
	from, err := os.Open(self)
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
		return fmt.Errorf("copy the agent to %s: %w", target, err)
	}
	return os.Rename(to.Name(), target)
}
