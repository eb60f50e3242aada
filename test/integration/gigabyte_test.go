//go:build long || releases

package integration

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/test/local"
)

func TestDefragmentingAGigabyteFailsNoRequest(t *testing.T) {
	// Members that share one disk would all wait for each one's copy.
	t.Setenv("TMPDIR", "/dev/shm")
	c := local.Up(t, "etcd: {quota: 4Gi}")
	check, client, value := c.Seed(), c.Client(), strings.Repeat("x", 100_000)
	var filling errgroup.Group
	filling.SetLimit(8)
	for i := range 10_000 {
		filling.Go(func() error {
			_, err := client.Put(t.Context(), fmt.Sprint("/data/", i), value)
			return err
		})
	}
	if err := filling.Wait(); err != nil {
		t.Fatal(err)
	}
	traffic := c.Load()
	// On a busy machine this outlasts the limit of c.Run.
	if out, err := c.Command(t.Context(), "defrag", "--timeout=10m").CombinedOutput(); err != nil || strings.Count(string(out), " went from ") != 3 {
		t.Errorf("want every member: %v\n%s", err, out)
	}
	traffic.MustBeClean()
	check()
}
