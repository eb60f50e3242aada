//go:build long || bench

package backup

import (
	"crypto/rand"
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/test/local"
)

// stuff writes values that do not compress.
func stuff(c *local.Cluster, t testing.TB, count, size int) {
	t.Helper()
	client := c.Client()
	defer client.Close()
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error {
			value := make([]byte, size)
			_, _ = rand.Read(value)
			_, err := client.Put(t.Context(), fmt.Sprint("/filler/", i), string(value))
			return err
		})
	}
	check(t, group.Wait())
}
