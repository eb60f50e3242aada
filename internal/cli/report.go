package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/internal/cli/bugreport"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
)

const reportTimeout = 2 * time.Minute

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "report", Short: "Pack the status, events and logs into one archive for a bug report", Long: `Pack the status, events and logs into one archive for a bug report.

It holds no certificate, key, password or stored value. It does hold addresses and names, and
etcd's log names the keys of slow requests, so look it over before you share it.`}
	path := cmd.Flags().StringP("output", "o", "", "file to write (default quorate-report-TIME.tar.gz)")
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		ctx, cancel := context.WithTimeout(ctx, reportTimeout)
		defer cancel()
		now := time.Now()
		files := bugreport.Collect(ctx, handle, now)
		var archive bytes.Buffer
		if err := bugreport.Write(&archive, files, now); err != nil {
			return err
		}
		name := cmp.Or(*path, "quorate-report-"+now.UTC().Format("20060102T150405Z")+".tar.gz")
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return fmt.Errorf("%w; name another file with -o", err)
		}
		if _, err = archive.WriteTo(file); errors.Join(err, file.Close()) != nil {
			return errors.Join(fmt.Errorf("write %s", name), err, os.Remove(name))
		}
		screen.Printf("Wrote %s, with %s.", name, display.Count(len(files), "file"))
		if missing := files["missing.txt"]; missing != nil {
			screen.Printf("Not all could be collected:\n%s", bytes.TrimSpace(bugreport.Scrub(missing)))
		}
		return nil
	})
}
