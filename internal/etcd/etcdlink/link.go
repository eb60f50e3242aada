// Package etcdlink is an agent's private connection to its own etcd, which bypasses the gate.
package etcdlink

import (
	"context"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"quorate.dev/quorate/internal/etcd/etcdproc"
	"quorate.dev/quorate/internal/wire/pki"
)

// Link reaches the etcd whose sockets are in the working directory. Socket paths are limited to about
// 100 bytes, so they are never made absolute.
type Link struct {
	KV          pb.KVClient
	Cluster     pb.ClusterClient
	Maintenance pb.MaintenanceClient

	conn *grpc.ClientConn
	web  *http.Client
	// base is the URL that web asks, and old is set for a member that is being adopted.
	base     string
	old      bool
	settings settingsCache
	// downgraded is set from when a downgrade is seen until the data has followed its end.
	downgraded atomic.Bool
}

// Dial returns a link that connects when it is first used, as etcd's user root.
func Dial(certs pki.Source, clientTLS bool, further ...grpc.DialOption) (*Link, error) {
	options := []grpc.DialOption{
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx, etcdproc.ClientSocket) }),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.5, MaxDelay: 250 * time.Millisecond},
			MinConnectTimeout: 20 * time.Second,
		}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithDisableServiceConfig(),
	}
	if clientTLS {
		config, err := pki.RootTLS(certs)
		if err != nil {
			return nil, err
		}
		options = append(options, grpc.WithTransportCredentials(credentials.NewTLS(config)))
	} else {
		options = append(append(options, grpc.WithTransportCredentials(insecure.NewCredentials())), (&rootToken{certs: certs}).options()...)
	}
	conn, err := grpc.NewClient("passthrough:///localhost", append(options, further...)...)
	if err != nil {
		return nil, fmt.Errorf("connect to etcd: %w", err)
	}
	transport := &http.Transport{
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, etcdproc.MetricsSocket) },
		DisableCompression: true,
	}
	return over(conn, transport, "http://localhost"), nil
}

func over(conn *grpc.ClientConn, transport *http.Transport, base string) *Link {
	web := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &Link{KV: pb.NewKVClient(conn), Cluster: pb.NewClusterClient(conn), Maintenance: pb.NewMaintenanceClient(conn), conn: conn, web: web, base: base}
}

// Conn is the connection behind the link's clients.
func (l *Link) Conn() *grpc.ClientConn { return l.conn }

// Close ends the gRPC connection. Metrics can still be read.
func (l *Link) Close() {
	_ = l.conn.Close()
	l.web.CloseIdleConnections()
}

// Listening reports whether etcd still takes client connections. It removes its socket just before it
// sends GOAWAY.
func (l *Link) Listening() bool {
	_, err := os.Stat(etcdproc.ClientSocket)
	return err == nil
}

// KeepDraining opens a stream that lasts until ctx ends or the link is closed. A stopping etcd waits for it.
func (l *Link) KeepDraining(ctx context.Context) error {
	stream, err := pb.NewWatchClient(l.conn).Watch(ctx)
	if err != nil {
		return err
	}
	create := &pb.WatchRequest_CreateRequest{CreateRequest: &pb.WatchCreateRequest{Key: []byte(barrierKey)}}
	if err := stream.Send(&pb.WatchRequest{RequestUnion: create}); err != nil {
		return err
	}
	_, err = stream.Recv()
	return err
}

func dial(ctx context.Context, socket string) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "unix", socket)
}
