package local

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"k8s.io/apimachinery/pkg/util/wait"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
)

// Endpoints lists the members' client URLs as they are now.
func (c *Cluster) Endpoints() []string {
	c.t.Helper()
	known, err := hostdir.Dir(c.Dir).Known()
	if err != nil {
		c.t.Fatal(err)
	}
	var endpoints []string
	for _, host := range known.Record.Homes {
		endpoints = append(endpoints, host.Address.ClientURL(known.Record.Template.OnlyTLS()))
	}
	return endpoints
}

// TLS is a client's configuration.
func (c *Cluster) TLS() *tls.Config {
	c.t.Helper()
	config, err := pki.ClientTLS(hostdir.Dir(c.Dir).Credentials())
	if err != nil {
		c.t.Fatal(err)
	}
	return config
}

// Client returns a client with etcd's defaults, for the given endpoints or else for all members.
func (c *Cluster) Client(endpoints ...string) *clientv3.Client {
	c.t.Helper()
	if len(endpoints) == 0 {
		endpoints = c.Endpoints()
	}
	var config *tls.Config
	if strings.HasPrefix(endpoints[0], "https:") {
		config = c.TLS()
	}
	client, err := load.Dial(endpoints, config)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = client.Close() })
	return client
}

// Context ends when Patience has run out.
func (c *Cluster) Context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	c.t.Cleanup(cancel)
	return ctx
}

// Traffic is 16 writers, a watch and a lease.
type Traffic struct {
	Client *clientv3.Client
	c      *Cluster
	run    *load.Run
}

// Load starts traffic to all members. Its writers rest between requests, so that tests can share two cores.
func (c *Cluster) Load() *Traffic {
	c.t.Helper()
	return c.LoadThrough(c.Client(), load.Options{Writers: 16, Pause: 50 * time.Millisecond})
}

// LoadThrough starts traffic through a client.
func (c *Cluster) LoadThrough(client *clientv3.Client, options load.Options) *Traffic {
	c.t.Helper()
	run, err := load.Start(c.Context(), client, options)
	if err != nil {
		c.t.Fatal(err)
	}
	return &Traffic{Client: client, c: c, run: run}
}

// Finish stops the traffic, and fails the test if an acknowledged write or event was lost.
func (t *Traffic) Finish() load.Result {
	t.c.t.Helper()
	result, err := t.run.Finish(t.c.Context())
	if err != nil || result.Requests == result.Failed || result.LostWrites > 0 || result.LostEvents > 0 {
		t.c.t.Errorf("traffic: %v; error: %v", result, err)
	}
	return result
}

// MustBeClean is Finish, and also fails the test if a request failed or the lease expired.
func (t *Traffic) MustBeClean() {
	t.c.t.Helper()
	if result := t.Finish(); !result.Clean() {
		t.c.t.Errorf("traffic: %v", result)
	}
}

// Seed writes some keys, and returns a check that they are all there with the revisions that they had.
func (c *Cluster) Seed() (check func()) {
	c.t.Helper()
	client := c.Client()
	defer client.Close()
	for i := range 20 {
		if _, err := client.Put(c.Context(), fmt.Sprintf("/seed/%d", i%15), fmt.Sprint("value ", i)); err != nil {
			c.t.Fatal(err)
		}
	}
	want := c.Dump("/seed/")
	return func() {
		c.t.Helper()
		if got := c.Dump("/seed/"); got != want {
			c.t.Errorf("the keys have changed:\n%s\nthey were:\n%s", got, want)
		}
	}
}

// Dump lists the keys under a prefix with their values, revisions and versions.
func (c *Cluster) Dump(prefix string) string {
	c.t.Helper()
	client := c.Client()
	defer client.Close()
	return c.DumpThrough(client, prefix)
}

// DumpThrough is Dump with a given client.
func (c *Cluster) DumpThrough(client *clientv3.Client, prefix string) string {
	c.t.Helper()
	stored, err := client.Get(c.Context(), prefix, clientv3.WithPrefix())
	if err != nil {
		c.t.Fatal(err)
	}
	var text strings.Builder
	for _, kv := range stored.Kvs {
		fmt.Fprintf(&text, "%s=%s create %d mod %d version %d\n", kv.Key, kv.Value, kv.CreateRevision, kv.ModRevision, kv.Version)
	}
	return text.String()
}

// DialSites returns a client for the members of two sites. gRPC would wait up to two minutes before it dialled a
// standby's again.
func DialSites(t testing.TB, endpoints []string, config *tls.Config) *clientv3.Client {
	t.Helper()
	eager := backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.5, MaxDelay: 250 * time.Millisecond}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: endpoints, TLS: config, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithConnectParams(grpc.ConnectParams{Backoff: eager, MinConnectTimeout: 2 * time.Second})},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// Renew is a lease's holder that outlasts a pause. The client's own KeepAlive gives up after one time to live.
func Renew(ctx context.Context, client *clientv3.Client, lease clientv3.LeaseID) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, _ = client.KeepAliveOnce(ctx, lease)
	}, 500*time.Millisecond)
	return stop
}
