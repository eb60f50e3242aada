//go:build e2e

package stores

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"quorate.dev/quorate/test/local"
)

// store is an emulator behind a front, which passes requests on as they came, and refuses what the real store would.
type store struct {
	t     *testing.T
	front *httptest.Server
	// port is the emulator's, and dir has the tls.crt and tls.key that it shares with the front.
	port, dir string
	// url has a %s for the bucket and the path.
	url string
	// secrets are the store's Secret, and wrong those of them that a stranger might have.
	secrets, wrong map[string]string
	// screen reports whether it has answered a request itself.
	screen func(http.ResponseWriter, *http.Request) bool
	// deny answers as the store does to a read without permission, and lock to a delete of a locked object.
	deny, lock func(http.ResponseWriter)

	headsDenied, locked   atomic.Bool
	deletedLog, throttled atomic.Int64
}

func newStore(t *testing.T, start func(*store)) *store {
	s := &store{t: t, port: fmt.Sprint(local.FreePort(t)), screen: func(http.ResponseWriter, *http.Request) bool { return false }}
	pass := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "https", "127.0.0.1:"+s.port
	}}
	s.front = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.screen(w, r):
		case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/head") && s.headsDenied.Load():
			s.deny(w)
		case r.Method == http.MethodDelete && s.locked.Load():
			s.lock(w)
		default:
			if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/log/") {
				s.deletedLog.Add(1)
			}
			pass.ServeHTTP(w, r)
		}
	}))
	s.front.Config.ErrorLog = pass.ErrorLog
	s.front.StartTLS()
	t.Cleanup(s.front.Close)
	pass.Transport = s.front.Client().Transport

	key, err := x509.MarshalPKCS8PrivateKey(s.front.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.front.Certificate().Raw}))
	s.dir = writeFiles(t, map[string]string{"tls.crt": cert, "tls.key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))})
	s.secrets = map[string]string{"ca.crt": cert}
	start(s)
	return s
}

func (s *store) at(place string) string { return fmt.Sprintf(s.url, place) }

// secretDir holds the store's secrets, with some replaced.
func (s *store) secretDir(changes map[string]string) string {
	files := maps.Clone(s.secrets)
	maps.Copy(files, changes)
	return writeFiles(s.t, files)
}

func writeFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// newCluster has for its proxy and its metadata servers one that fails the test, so nothing leaves loopback.
func newCluster(t *testing.T) *local.Cluster {
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a request was not for the store: %s %s%s", r.Method, r.Host, r.URL.Path)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(outside.Close)
	c := local.New(t)
	c.Env = append(c.Env, "HTTP_PROXY="+outside.URL, "HTTPS_PROXY="+outside.URL, "NO_PROXY=", "no_proxy=",
		"GCE_METADATA_HOST="+outside.Listener.Addr().String(), "AWS_EC2_METADATA_DISABLED=true", "AZURE_TOKEN_CREDENTIALS=EnvironmentCredential")
	c.Env = append(c.Env, "AWS_CA_BUNDLE="+os.DevNull) // A store's ca.crt takes its place.
	return c
}
