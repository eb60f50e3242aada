//go:build e2e

package stores

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"quorate.dev/quorate/test/local"
	"quorate.dev/quorate/test/minio"
)

const bucket = "backups"

var emulators = map[string]func(*store){"MinIO": startMinIO, "fake-gcs-server": startFakeGCS, "Azurite": startAzurite}

// run starts an emulator with none of this machine's settings, and returns once a path of it answers.
func (s *store) run(probe string, env []string, program string, args ...string) {
	if _, err := exec.LookPath(program); err != nil {
		s.t.Fatalf("%v; `make e2e-stores` installs it", err)
	}
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir, cmd.Env = s.dir, append(env, "HOME="+s.dir, "PATH="+os.Getenv("PATH"))
	local.Background(s.t, cmd)
	local.Eventually(s.t, program+" to answer", func() bool {
		ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
		defer cancel()
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://127.0.0.1:"+s.port+probe, nil)
		response, err := s.front.Client().Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode < http.StatusInternalServerError
	})
}

// dataDir has a directory that becomes the bucket.
func (s *store) dataDir() string {
	dir := s.t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, bucket), 0o700); err != nil {
		s.t.Fatal(err)
	}
	return dir
}

func (s *store) read(name string) string {
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil {
		s.t.Fatal(err)
	}
	return string(data)
}

func xmlError(status int, code string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) { http.Error(w, "<Error><Code>"+code+"</Code></Error>", status) }
}

func startMinIO(s *store) {
	s.url = "s3://%s?region=us-east-1&use_path_style=true&endpoint=" + s.front.URL
	maps.Copy(s.secrets, minio.Secrets)
	s.wrong = map[string]string{"AWS_SECRET_ACCESS_KEY": "another-password"}
	s.deny, s.lock = xmlError(http.StatusForbidden, "AccessDenied"), xmlError(http.StatusForbidden, "AccessDenied")
	// Ceph and others take no checksum in a trailer, and a bucket with Object Lock no upload without a checksum.
	s.screen = func(w http.ResponseWriter, r *http.Request) bool {
		refused := r.Header.Get("X-Amz-Trailer") != "" || r.Method == http.MethodPut && r.Header.Get("Content-Md5") == ""
		if refused {
			xmlError(http.StatusBadRequest, "XAmzContentSHA256Mismatch")(w)
		}
		return refused
	}
	certs := writeFiles(s.t, map[string]string{"public.crt": s.read("tls.crt"), "private.key": s.read("tls.key")})
	s.run("/minio/health/cluster", minio.Env, "minio", "server", "--quiet", "--address=127.0.0.1:"+s.port, "--certs-dir="+certs, s.dataDir())
}

const tooOften = "over the rate limit for object mutation"

var headInUpload = regexp.MustCompile(`"name":"([^"]*/head)"`)

// fake-gcs-server knows no accounts and no limits, so the front gives out tokens, and takes a head only once a second.
func startFakeGCS(s *store) {
	account := func(name string) string {
		return fmt.Sprintf(`{"type": "service_account", "client_email": "%s@test.invalid", "private_key": %q, "token_uri": "%s/token/%[1]s"}`, name, s.read("tls.key"), s.front.URL)
	}
	s.url, s.secrets["gcs.json"], s.wrong = "gs://%s?endpoint="+s.front.URL, account("member"), map[string]string{"gcs.json": account("stranger")}
	s.deny = func(w http.ResponseWriter) {
		http.Error(w, `{"error": {"code": 403, "message": "denied"}}`, http.StatusForbidden)
	}
	s.lock = s.deny
	var written sync.Map
	s.screen = func(w http.ResponseWriter, r *http.Request) bool {
		if name, asked := strings.CutPrefix(r.URL.Path, "/token/"); asked {
			_, _ = fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 3600}`, name)
			return true
		} else if r.Header.Get("Authorization") != "Bearer member" {
			s.deny(w)
			return true
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if head := headInUpload.FindSubmatch(body); head != nil {
			if last, again := written.Load(string(head[1])); again && time.Since(last.(time.Time)) < time.Second {
				s.throttled.Add(1)
				http.Error(w, `{"error": {"code": 429, "message": "`+tooOften+`"}}`, http.StatusTooManyRequests)
				return true
			}
			written.Store(string(head[1]), time.Now())
		}
		return false
	}
	s.run("/_internal/healthcheck", nil, "fake-gcs-server", "-scheme=https", "-host=127.0.0.1", "-port="+s.port, "-cert-location=tls.crt", "-private-key-location=tls.key",
		"-backend=memory", "-data="+s.dataDir(), "-log-level=error", "-external-url="+s.front.URL, "-public-host="+s.front.Listener.Addr().String())
}

func startAzurite(s *store) {
	const variable = "AZURE_STORAGE_CONNECTION_STRING"
	key := base64.StdEncoding.EncodeToString([]byte("test-key"))
	connection := func(key string) string {
		return fmt.Sprintf("AccountName=account;AccountKey=%s;BlobEndpoint=%s/account", key, s.front.URL)
	}
	s.url, s.secrets[variable], s.wrong = "azblob://%s", connection(key), map[string]string{variable: connection("b3RoZXI=")}
	s.deny, s.lock = xmlError(http.StatusForbidden, "AuthorizationPermissionMismatch"), xmlError(http.StatusConflict, "BlobImmutableDueToPolicy")
	s.run("/", []string{"AZURITE_ACCOUNTS=account:" + key}, "azurite-blob", "--blobHost=127.0.0.1", "--blobPort="+s.port, "--cert=tls.crt", "--key=tls.key",
		"--inMemoryPersistence", "--skipApiVersionCheck", "--silent")
	client, err := container.NewClientFromConnectionString(connection(key), bucket, &container.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: s.front.Client()}})
	if err == nil {
		ctx, cancel := context.WithTimeout(s.t.Context(), local.Patience)
		defer cancel()
		_, err = client.Create(ctx, nil)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}
