package store

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"quorate.dev/quorate/internal/sys/durable"
)

// KeyFile holds age identities, in a secret directory.
const KeyFile = "age.key"

const maxSecretSize = 1 << 20

var (
	variablePattern = regexp.MustCompile(`^((AWS|AZURE|GOOGLE)_[A-Z0-9_]+|HTTPS?_PROXY|NO_PROXY)$`)
	// fileVariables name the files that the clouds' libraries want a path to.
	fileVariables = map[string]string{"ca.crt": "SSL_CERT_FILE", "gcs.json": "GOOGLE_APPLICATION_CREDENTIALS"}
)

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
		if name := entry.Name(); name == KeyFile || fileVariables[name] != "" || variablePattern.MatchString(name) {
			data, err := durable.ReadFile(filepath.Join(dir, name), maxSecretSize)
			if err != nil {
				return nil, fmt.Errorf("read the backup's secrets: %w", err)
			}
			secrets[name] = strings.TrimSpace(string(data))
		}
	}
	return secrets, nil
}

// export puts the secrets where the clouds' libraries look for ambient ones. A process therefore uses
// one secret directory in its life.
func (s Secrets) export(dir string) error {
	if s["ca.crt"] != "" { // S3's library would trust the machine's bundle, and nothing else.
		_ = os.Unsetenv("AWS_CA_BUNDLE")
	}
	for name, value := range s {
		if variable := fileVariables[name]; variable != "" {
			name, value = variable, filepath.Join(dir, name)
		} else if name == KeyFile {
			continue
		}
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("the secret %s: %w", name, err)
		}
	}
	return nil
}
