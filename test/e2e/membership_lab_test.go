//go:build e2e && lab && linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

func TestAWipedDiskHealsAndTwoStall(t *testing.T) {
	c := newCluster(t, "")
	before, kept := c.status(), c.remember()
	flow := c.traffic()
	c.wipe(before.Leader)
	healed := c.awaitNewID(leader(before))
	flow.expectIntact()
	kept()

	survivor := healed.Members[2].Name
	resume := c.pause()
	c.wipe(healed.Members[0].Name)
	c.wipe(healed.Members[1].Name)
	c.awaitState(healed.Members[0].Name, member.Waiting)
	c.awaitState(healed.Members[1].Name, member.Waiting)
	resume()
	c.awaitStall("2 of 3 voters have lost their data")
	c.await("the survivor to give up leading", func(s status) bool { return s.Leader == "" })
	holds(t, 2*time.Second, func() error {
		_, err := os.Stat(filepath.Join(c.dataDir(survivor), "etcd", "member", "snap", "db"))
		if s := c.status(); s.ClusterID != before.ClusterID || s.Leader != "" {
			err = errors.Join(err, fmt.Errorf("the status is %+v", s))
		}
		return err
	})
}
