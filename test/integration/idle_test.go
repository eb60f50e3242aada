//go:build long

package integration

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/test/local"
)

// etcd keeps 5,000 entries for members that lag, and refuses proposals when it is that many behind.
func TestAnIdleClusterGrowsFromASnapshot(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1")
	client := c.Client()
	var writers errgroup.Group
	writers.SetLimit(64)
	for i := range 5300 {
		writers.Go(func() error {
			_, err := client.Put(c.Context(), fmt.Sprint("key-", i%64), "")
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}
	// With its log replayed and cut, the member has only a snapshot to offer.
	c.Run("restart", "--wait")
	c.Apply("replicas: 3")
	local.Says(t, c.Log(c.Status().Members[0].Name), "sending merged snapshot")
}
