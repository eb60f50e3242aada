package etcdlink

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"quorate.dev/quorate/internal/pki"
)

const tokenLifetime = 10 * time.Minute

// rootToken stands in for the root certificate where clients have no TLS, so that turning auth on
// blinds no agent. etcd ignores it while auth is off.
type rootToken struct {
	certs pki.Source

	mu      sync.Mutex
	token   string
	renewAt time.Time
}

func (t *rootToken) RequireTransportSecurity() bool { return false }

func (t *rootToken) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); now.After(t.renewAt) {
		token, err := t.sign(now.Add(tokenLifetime))
		if err != nil {
			return nil, fmt.Errorf("sign a token: %w", err)
		}
		t.token, t.renewAt = token, now.Add(tokenLifetime/2)
	}
	return map[string]string{"token": t.token}, nil
}

func (t *rootToken) sign(expiry time.Time) (string, error) {
	pem, err := t.certs.Read(pki.TokenKey)
	if err != nil {
		return "", err
	}
	key, err := jwt.ParseECPrivateKeyFromPEM(pem)
	if err != nil {
		return "", err
	}
	// etcd refuses a token older than its last change of users, which this revision never is.
	claims := jwt.MapClaims{"username": "root", "revision": 1 << 52, "exp": expiry.Unix()}
	return jwt.NewWithClaims(jwt.SigningMethodES256, claims).SignedString(key)
}
