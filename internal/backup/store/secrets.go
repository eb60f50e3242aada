package store

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"quorate.dev/quorate/internal/sys/durable"
)

// KeyFile holds age identities, in a secret directory.
const KeyFile = "age.key"

const maxSecretSize = 1 << 20

const (
	caFile     = "ca.crt"
	googleFile = "gcs.json"
)

var variablePattern = regexp.MustCompile(`^((AWS|AZURE|GOOGLE)_[A-Z0-9_]+|HTTPS?_PROXY|NO_PROXY)$`)

var signature = regexp.MustCompile(`\bsig=[^&"\s]+`)

// unsigned keeps Azure's shared access signature, which is part of each request's URL, out of the status and the logs.
func unsigned(err error) error {
	if err != nil && signature.MatchString(err.Error()) {
		return unsignedError{err}
	}
	return err
}

type unsignedError struct{ error }

func (e unsignedError) Error() string { return signature.ReplaceAllString(e.error.Error(), "sig=...") }
func (e unsignedError) Unwrap() error { return e.error }

// Secrets are the files of a secret directory, by name.
type Secrets map[string]string

// ReadSecrets reads the files that have a meaning. An empty path has none.
func ReadSecrets(dir string) (Secrets, error) {
	secrets := Secrets{}
	if dir == "" {
		return secrets, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("read the backup's secrets: %w", err)
	}
	for _, entry := range entries {
		if name := entry.Name(); name == KeyFile || name == caFile || name == googleFile || variablePattern.MatchString(name) {
			data, err := durable.ReadFile(filepath.Join(dir, name), maxSecretSize)
			if err != nil {
				return nil, fmt.Errorf("read the backup's secrets: %w", err)
			}
			secrets[name] = strings.TrimSpace(string(data))
		}
	}
	return secrets, nil
}

// opening is held while the environment has one store's credentials.
var opening sync.Mutex

// lend puts the secrets where the clouds' libraries look for ambient ones, which they do while a bucket is opened.
// The credentials are then taken back, so that a second store gets none of the first's. Go reads its proxy and its
// CAs once, at a process's first request, so those stay, and count for every store that is open by then.
func (s Secrets) lend(dir string, open func()) (err error) {
	opening.Lock()
	defer opening.Unlock()
	if s[caFile] != "" {
		err = trust(dir)
	}
	for name, value := range s {
		switch name {
		case KeyFile, caFile:
			continue
		case googleFile:
			name, value = "GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(dir, name)
		}
		if !strings.HasSuffix(name, "_PROXY") {
			defer restorer(name)()
		}
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("the secret %s: %w", name, err)
		}
	}
	open()
	return err
}

func restorer(variable string) func() {
	if before, set := os.LookupEnv(variable); set {
		return func() { _ = os.Setenv(variable, before) }
	}
	return func() { _ = os.Unsetenv(variable) }
}

// trusted are the secret directories that have a CA.
var trusted []string

// trust adds a directory's CA to the machine's. Go takes one file, and any number of directories.
func trust(dir string) error {
	if !slices.Contains(trusted, dir) {
		trusted = append(trusted, dir)
	}
	_ = os.Unsetenv("AWS_CA_BUNDLE") // S3's library would trust the machine's bundle, and nothing else.
	if dir == trusted[0] {
		return os.Setenv("SSL_CERT_FILE", filepath.Join(dir, caFile))
	}
	return os.Setenv("SSL_CERT_DIR", strings.Join(append([]string{"/etc/ssl/certs", "/etc/pki/tls/certs"}, trusted[1:]...), ":"))
}
