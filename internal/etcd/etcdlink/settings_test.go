package etcdlink

import (
	"context"
	"maps"
	"net"
	"net/http"
	"net/url"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"quorate.dev/quorate/internal/etcd/etcdproc"
)

// lossyLink passes calls to a real member, and loses one.
type lossyLink struct {
	pb.KVClient
	web http.RoundTripper
	// left counts down the calls of each kind, and the one that reaches zero is lost.
	left map[string]int
}

func (l *lossyLink) loses(kind string) bool {
	l.left[kind]--
	return l.left[kind] == 0
}

func (l *lossyLink) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.loses(request.URL.Path) {
		return nil, &net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host", IsNotFound: true}}
	}
	return l.web.RoundTrip(request)
}

func (l *lossyLink) Txn(ctx context.Context, request *pb.TxnRequest, options ...grpc.CallOption) (*pb.TxnResponse, error) {
	if l.loses("Txn") {
		return nil, status.Error(codes.Unavailable, "connection reset")
	}
	return l.KVClient.Txn(ctx, request, options...)
}

func (l *lossyLink) Range(ctx context.Context, request *pb.RangeRequest, options ...grpc.CallOption) (*pb.RangeResponse, error) {
	if l.loses("Range") {
		return nil, status.Error(codes.DeadlineExceeded, "too slow")
	}
	return l.KVClient.Range(ctx, request, options...)
}

func TestALostCallHidesNoSettingOfAnOldMember(t *testing.T) {
	link := startEtcd(t, func(config *embed.Config) {
		config.MaxTxnOps, config.MaxRequestBytes, config.QuotaBackendBytes = 500, 2_000_000, 3<<30
		config.ListenMetricsUrls = []url.URL{{Scheme: "unix", Host: etcdproc.MetricsSocket}}
	})
	lossy := &lossyLink{KVClient: link.KV, web: link.web.Transport}
	link.KV, link.web = lossy, &http.Client{Transport: lossy}
	for _, lost := range []map[string]int{{}, {"/metrics": 1}, {"Txn": 1}, {"Txn": 10}, {"Range": 2}} {
		lossy.left = maps.Clone(lost)
		got := link.Settings(t.Context())
		if got.QuotaBytes != 3<<30 || got.Flags["max-txn-ops"] != "500" || got.Flags["max-request-bytes"] != "2000000" {
			t.Errorf("having lost %v, it found %+v", lost, got)
		}
	}
}
