// Package minio runs a real S3 server for tests.
package minio

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"quorate.dev/quorate/internal/sys/child"
	"quorate.dev/quorate/test/local"
)

const (
	user, password = "test-user", "test-password"
	bucket         = "backups"
)

// Secrets are all that a client needs. They keep it from looking for any other credentials.
var Secrets = map[string]string{
	"AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": password, "AWS_EC2_METADATA_DISABLED": "true",
	"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
}

// Env has a server accept Secrets, and call nobody.
var Env = []string{"MINIO_ROOT_USER=" + user, "MINIO_ROOT_PASSWORD=" + password, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CI_CD=on"}

// Server has one bucket.
type Server struct {
	t                     testing.TB
	program, address, dir string
	// secrets and env name the server's user.
	secrets map[string]string
	env     []string
	process *os.Process
	exited  <-chan error
}

// New starts a server on a free port of one of this machine's addresses. It is stopped when the test ends.
func New(t testing.TB, program, host string) *Server {
	t.Helper()
	return NewFor(t, program, host, user)
}

// NewFor is New for a server that knows only the given user.
func NewFor(t testing.TB, program, host, user string) *Server {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", host+":0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, program: program, address: listener.Addr().String(), dir: t.TempDir()}
	s.secrets, s.env = map[string]string{"AWS_ACCESS_KEY_ID": user}, append(slices.Clone(Env), "MINIO_ROOT_USER="+user)
	_ = listener.Close()
	// A directory that is there at the first start becomes a bucket.
	if err := os.MkdirAll(filepath.Join(s.dir, "data", bucket), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	s.Start()
	return s
}

// Start returns once the server answers.
func (s *Server) Start() {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), s.program, "server", "--quiet", "--address", s.address, filepath.Join(s.dir, "data"))
	cmd.Env = append([]string{"HOME=" + s.dir}, s.env...)
	exited, err := child.Start(cmd)
	if err != nil {
		s.t.Fatalf("%v; the targets in backup.mk install minio", err)
	}
	s.process, s.exited = cmd.Process, exited
	local.Eventually(s.t, "minio to answer", func() bool {
		code, _ := local.Get("http://" + s.address + "/minio/health/cluster")
		return code == http.StatusOK
	})
}

// Stop is kill -9.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Kill()
		<-s.exited
		s.process = nil
	}
}

// Signal with SIGSTOP has the server take connections, and answer none.
func (s *Server) Signal(signal os.Signal) { _ = s.process.Signal(signal) }

// Secrets are the files that a client of this server needs, with any further ones.
func (s *Server) Secrets(further map[string]string) map[string]string {
	all := maps.Clone(Secrets)
	maps.Copy(all, s.secrets)
	maps.Copy(all, further)
	return all
}

// URL is a path in the bucket.
func (s *Server) URL(path string) string {
	return fmt.Sprintf("s3://%s/%s?endpoint=http://%s&use_path_style=true&region=us-east-1", bucket, path, s.address)
}

// LockedURL is a path in the bucket as a store that refuses every overwrite and every delete. MinIO's own lock would
// let a new version hide an object.
func (s *Server) LockedURL(path string) string {
	var written sync.Map
	// The signature covers the host, so that is passed on as it came.
	pass := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", s.address }}
	pass.ModifyResponse = func(response *http.Response) error {
		if r := response.Request; response.StatusCode == http.StatusOK && r.Method == http.MethodPut && !r.URL.Query().Has("partNumber") {
			written.Store(r.URL.Path, true)
		}
		return nil
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, exists := written.Load(r.URL.Path); r.Method == http.MethodDelete || r.Method == http.MethodPut && exists {
			http.Error(w, "<Error><Code>AccessDenied</Code><Message>The object is locked</Message></Error>", http.StatusForbidden)
			return
		}
		pass.ServeHTTP(w, r)
	}))
	s.t.Cleanup(front.Close)
	return strings.Replace(s.URL(path), "http://"+s.address, front.URL, 1)
}

// UnconditionalURL is a path in the bucket as a store that takes If-None-Match, and writes all the same.
func (s *Server) UnconditionalURL(path string) string {
	pass := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", s.address }}
	// The signature covers the header, so it is the answer that is changed.
	pass.ModifyResponse = func(response *http.Response) error {
		if response.StatusCode == http.StatusPreconditionFailed {
			_ = response.Body.Close()
			response.StatusCode, response.Body, response.ContentLength, response.Header = http.StatusOK, http.NoBody, 0, http.Header{}
		}
		return nil
	}
	front := httptest.NewServer(pass)
	s.t.Cleanup(front.Close)
	return strings.Replace(s.URL(path), "http://"+s.address, front.URL, 1)
}

// SecretDir writes Secrets and any further files into a new directory.
func SecretDir(t testing.TB, further map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for _, files := range []map[string]string{Secrets, further} {
		for name, content := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir
}
