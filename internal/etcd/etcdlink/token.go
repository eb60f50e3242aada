package etcdlink

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"

	"quorate.dev/quorate/internal/wire/pki"
)

const (
	tokenLifetime = 10 * time.Minute
	// anyRevision is later than every change of users. It is good for all calls but reads.
	anyRevision = 1 << 52
)

// rootToken stands in for the root certificate where clients have no TLS, so that turning auth on
// blinds no agent. etcd ignores it while auth is off.
type rootToken struct {
	certs pki.Source

	mu sync.Mutex
	// revision is that of etcd's users, once a read has been refused for want of it.
	revision uint64
	tokens   map[uint64]string
	renewAt  time.Time
}

type readsKey struct{}

func (t *rootToken) options() []grpc.DialOption {
	return []grpc.DialOption{grpc.WithPerRPCCredentials(t), grpc.WithUnaryInterceptor(t.intercept)}
}

// intercept gives reads the exact revision of the users, which etcd asks of them.
func (t *rootToken) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if method != pb.KV_Range_FullMethodName {
		return invoke(ctx, method, request, reply, conn, options...)
	}
	reading := context.WithValue(ctx, readsKey{}, true)
	if err := invoke(reading, method, request, reply, conn, options...); !is(err, rpctypes.ErrAuthOldRevision) {
		return err
	}
	var status pb.AuthStatusResponse
	if err := invoke(ctx, pb.Auth_AuthStatus_FullMethodName, &pb.AuthStatusRequest{}, &status, conn); err != nil {
		return err
	}
	t.mu.Lock()
	t.revision = status.GetAuthRevision()
	t.mu.Unlock()
	return invoke(reading, method, request, reply, conn, options...)
}

func (t *rootToken) RequireTransportSecurity() bool { return false }

func (t *rootToken) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, revision := time.Now(), uint64(anyRevision)
	if ctx.Value(readsKey{}) != nil && t.revision != 0 {
		revision = t.revision
	}
	if now.After(t.renewAt) {
		t.tokens, t.renewAt = map[uint64]string{}, now.Add(tokenLifetime/2)
	}
	if t.tokens[revision] == "" {
		token, err := t.sign(revision, now.Add(tokenLifetime))
		if err != nil {
			return nil, fmt.Errorf("sign a token: %w", err)
		}
		t.tokens[revision] = token
	}
	return map[string]string{rpctypes.TokenFieldNameGRPC: t.tokens[revision]}, nil
}

func (t *rootToken) sign(revision uint64, expiry time.Time) (string, error) {
	pem, err := t.certs.Read(pki.TokenKey)
	if err != nil {
		return "", err
	}
	key, err := jwt.ParseECPrivateKeyFromPEM(pem)
	if err != nil {
		return "", err
	}
	claims := jwt.MapClaims{"username": "root", "revision": revision, "exp": expiry.Unix()}
	return jwt.NewWithClaims(jwt.SigningMethodES256, claims).SignedString(key)
}
