// Package durable reads and writes small files so that a crash or a full disk leaves the old content or the new.
package durable

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// ErrTooLarge is the error for a file over its size limit.
var ErrTooLarge = errors.New("the file is too large")

// ErrNewerFormat is the error for a file whose format is that of a later release.
var ErrNewerFormat = errors.New("a later release of Quorate wrote it; run that release")

// WriteFile replaces a file that only its owner may read, and makes its directory if need be.
func WriteFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return SyncDir(dir)
}

// Rename moves a file or a directory.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(SyncDir(filepath.Dir(to)), SyncDir(filepath.Dir(from)))
}

// ReadFile reads a file of at most limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is over %d KiB: %w", path, limit>>10, ErrTooLarge)
	}
	return data, err
}

// SyncDir makes the names in a directory outlive a crash.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
