package backup

import (
	"fmt"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/test/local"
)

// contents is a key space at one revision.
type contents struct {
	revision int64
	keys     string
}

func describe(kvs []*mvccpb.KeyValue) string {
	var text strings.Builder
	for _, kv := range kvs {
		fmt.Fprintf(&text, "%q=%q create %d mod %d version %d lease %x\n", kv.Key, kv.Value, kv.CreateRevision, kv.ModRevision, kv.Version, kv.Lease)
	}
	return text.String()
}

func read(c *local.Cluster, t testing.TB, client *clientv3.Client, options ...clientv3.OpOption) contents {
	t.Helper()
	all := must(client.Get(c.Context(), "\x00", append(options, clientv3.WithFromKey())...))(t)
	return contents{all.Header.Revision, describe(all.Kvs)}
}

func mustHold(c *local.Cluster, t testing.TB, want contents) contents {
	t.Helper()
	client := c.Client()
	defer client.Close()
	got := read(c, t, client)
	if got.keys != want.keys {
		t.Errorf("the cluster holds:\n%s\nand at revision %d it held:\n%s", got.keys, want.revision, want.keys)
	}
	return got
}

// write puts some keys, and returns all that the cluster then holds.
func write(c *local.Cluster, t testing.TB, value string, endpoints ...string) contents {
	t.Helper()
	client := c.Client(endpoints...)
	defer client.Close()
	for i := range 5 {
		must(client.Put(c.Context(), fmt.Sprint("/key/", i%4), value))(t)
	}
	return read(c, t, client)
}
