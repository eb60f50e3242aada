//go:build long || releases

package integration

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"quorate.dev/quorate/test/local"
)

// These keep both cores busy, and so run alone.
func withEachListener(t *testing.T, test func(*testing.T, *local.Cluster)) {
	for _, listeners := range []string{"Shared", "Split"} {
		t.Run(listeners, func(t *testing.T) { test(t, local.Up(t, "etcd: {quota: 8Gi, listeners: "+listeners+"}")) })
	}
}

func TestLargeWritesSurviveARollout(t *testing.T) {
	withEachListener(t, func(t *testing.T, c *local.Cluster) {
		for size, pause := range map[string]string{"300k": "50ms", "1400k": "250ms"} {
			t.Log(c.Run("drill", "--value-size", size, "--writers", "4", "--pause", pause))
		}
	})
}

// These callers never come to wait at the other members, and hear of a GOAWAY late.
func TestLargeWritesSurviveARolloutOnOneDistantConnection(t *testing.T) {
	withEachListener(t, func(t *testing.T, c *local.Cluster) {
		endpoints, config := c.Endpoints(), c.TLS()
		config.ServerName = "localhost"
		asAService := func(ctx context.Context, _ string) (conn net.Conn, err error) {
			for _, endpoint := range endpoints {
				if conn, err = new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(endpoint, "https://")); err == nil {
					return distant{conn}, nil
				}
			}
			return nil, err
		}
		client := must(clientv3.New(clientv3.Config{
			Endpoints: endpoints[:1], TLS: config, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{grpc.WithContextDialer(asAService)},
		}))
		defer client.Close()
		var callers []func(context.Context)
		for i := range 8 {
			callers = append(callers, func(ctx context.Context) {
				time.Sleep(time.Duration(i) * 10 * time.Millisecond) // Callers that keep step would seldom meet the GOAWAY.
				if _, err := client.Put(ctx, "/large", strings.Repeat("x", 300<<10)); err != nil && ctx.Err() == nil {
					t.Errorf("a large write fails: %v", err)
				}
			})
		}
		defer repeating(t, 150*time.Millisecond, callers...)()
		for range 2 {
			c.Run("restart", "--wait")
		}
	})
}

// distant is a connection on which the member's bytes come late.
type distant struct{ net.Conn }

func (d distant) Read(data []byte) (int, error) {
	defer time.Sleep(20 * time.Millisecond)
	return d.Conn.Read(data)
}

func TestManyClientsAndSlowOnesSurviveARollout(t *testing.T) {
	const leases, connections = 2000, 5000
	withEachListener(t, func(t *testing.T, c *local.Cluster) {
		client, endpoints, config := c.Client(), c.Endpoints(), c.TLS()
		config.ServerName, config.NextProtos = "localhost", []string{"h2"}
		var group errgroup.Group
		group.SetLimit(16)
		for i := range leases {
			group.Go(func() error {
				lease, err := client.Grant(c.Context(), 20)
				if err == nil {
					_, err = client.Put(c.Context(), fmt.Sprint("/leased/", i), strings.Repeat("x", 2<<10), clientv3.WithLease(lease.ID))
				}
				if err == nil {
					_, err = client.KeepAlive(t.Context(), lease.ID)
				}
				return err
			})
		}
		for i := range connections { // They never read, and so never answer a GOAWAY.
			group.Go(func() error {
				conn, err := (&tls.Dialer{Config: config}).DialContext(c.Context(), "tcp", strings.TrimPrefix(endpoints[i%len(endpoints)], "https://"))
				if err == nil {
					t.Cleanup(func() { _ = conn.Close() })
					_, err = conn.Write([]byte("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\x00\x00\x00\x04\x00\x00\x00\x00\x00"))
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
		traffic := c.Load()
		stop := repeating(t, 100*time.Millisecond, func(ctx context.Context) {
			if got, err := client.Get(ctx, "/leased/", clientv3.WithPrefix()); ctx.Err() == nil && (err != nil || got.Count != leases) {
				t.Errorf("a range of 4 MB fails, or lacks keys: %v", err)
			}
		})
		c.Run("restart", "--wait")
		stop()
		traffic.MustBeClean()
	})
}

func TestALargeAnswerReachesASlowReaderFromAMemberThatLeaves(t *testing.T) {
	withEachListener(t, func(t *testing.T, c *local.Cluster) {
		const values = 8
		for i := range values {
			must(c.Client().Put(c.Context(), fmt.Sprint("/large/", i), strings.Repeat("x", 1<<20)))
		}
		follower, reading := c.Status().Followers()[0], make(chan struct{})
		dial := func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			return &slowReader{Conn: conn, reading: reading}, err
		}
		conn := must(grpc.NewClient(strings.TrimPrefix(follower.ClientURL, "https://"), grpc.WithContextDialer(dial),
			grpc.WithTransportCredentials(credentials.NewTLS(c.TLS())), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(2*values<<20))))
		defer conn.Close()
		go func() {
			<-reading
			_ = syscall.Kill(follower.AgentPID, syscall.SIGTERM)
		}()
		// Unlike etcd's client, this one does not try a read again.
		if got := must(pb.NewKVClient(conn).Range(c.Context(), &pb.RangeRequest{Key: []byte("/large/"), RangeEnd: []byte("/large0")})); got.Count != values {
			t.Errorf("the answer has %d values", got.Count)
		}
	})
}

// slowReader takes 3 MB a second, and closes reading once an answer has begun.
type slowReader struct {
	net.Conn
	reading chan struct{}
	read    int
}

func (s *slowReader) Read(data []byte) (int, error) {
	const begun = 100 << 10
	n, err := s.Conn.Read(data)
	if s.read < begun && s.read+n >= begun {
		close(s.reading)
	}
	s.read += n
	time.Sleep(time.Duration(n) * time.Second / 3e6)
	return n, err
}

func TestAQuietWatchThatAsksForProgressSurvivesCompactionAndARollout(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "compaction: {keep: 8s}")
	client, traffic := c.Client(), c.Load()
	first := must(client.Put(c.Context(), "/quiet", "")).Header.Revision
	watch := client.Watch(c.Context(), "/quiet", clientv3.WithRev(first+1), clientv3.WithProgressNotify())
	local.Eventually(t, "a compaction past the watch's start", func() bool {
		_, err := client.Get(c.Context(), "/quiet", clientv3.WithRev(first+1))
		return err != nil && strings.Contains(err.Error(), "compacted")
	})
	c.Run("restart", "--wait")
	must(client.Put(c.Context(), "/quiet", "news"))
	traffic.MustBeClean()
	for response := range watch {
		if response.Err() != nil {
			t.Fatal(response.Err())
		} else if len(response.Events) > 0 {
			return
		}
	}
	t.Error("the watch ended with no event")
}

func TestAClientThatPingsWhileIdleIsServedBySplitListeners(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "replicas: 1\n"+split)
	client := must(clientv3.New(clientv3.Config{Endpoints: c.Endpoints(), TLS: c.TLS(), DialKeepAliveTime: time.Second, PermitWithoutStream: true, Logger: zap.NewNop()}))
	defer client.Close()
	must(client.Put(c.Context(), "before", ""))
	// gRPC pings every ten seconds at most, and etcd hangs up at the third.
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if conn := client.ActiveConnection(); !conn.WaitForStateChange(ctx, conn.GetState()) {
		t.Error("etcd has not hung up, as the manual says it does")
	}
	must(client.Put(c.Context(), "after", ""))
}
