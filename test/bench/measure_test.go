//go:build bench

package bench

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/test/local"
)

var runs = flag.Int("runs", 5, "how many runs each median is taken of")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// judge prints a figure beside its target. A miss does not fail the run, since it may be the machine's.
func judge(met bool, format string, args ...any) {
	verdict := "met "
	if !met {
		verdict = "MISS"
	}
	fmt.Printf("%s  %s\n", verdict, fmt.Sprintf(format, args...))
}

// require is judge for a target that no machine excuses.
func require(t *testing.T, met bool, format string, args ...any) {
	t.Helper()
	if judge(met, format, args...); !met {
		t.Errorf(format, args...)
	}
}

// bare starts three members of the etcd that `quorate up` runs, with the same kind of TLS.
func bare(t *testing.T, flags ...string) *local.Bare {
	t.Helper()
	b := local.NewBare(t, []string{must(local.Program()), "etcd"}, 3, true)
	for _, m := range b.Members {
		m.Flags = flags
	}
	b.Start()
	for _, m := range b.Members {
		awaitWrite(t, func() *clientv3.Client { return b.Client(m.ClientURL) }, m.ClientURL)
	}
	return b
}

// awaitWrite dials only once the port is open, so that no client's back-off is measured.
func awaitWrite(t *testing.T, dial func() *clientv3.Client, url string) {
	t.Helper()
	local.AwaitPort(t, url)
	client := dial()
	defer client.Close()
	local.Eventually(t, "a write", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_, err := client.Put(ctx, "/first", "")
		return err == nil
	})
}

// store writes random values of the given size under /data/.
func store(t *testing.T, client *clientv3.Client, count, size int) {
	t.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for i := range count {
		group.Go(func() error {
			value := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{byte(i), byte(i >> 8)}).Read(value)
			_, err := client.Put(t.Context(), fmt.Sprintf("/data/%06d", i), string(value))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}
