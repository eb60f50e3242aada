package pki

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/internal/sys/durable"
)

const (
	// AuthorityFile holds an authority off Kubernetes. It is one file, so that it changes all at once.
	AuthorityFile = "authority.json"
	// authorityFormat is the version of that file that this release writes and reads.
	authorityFormat = 1
	// maxFileSize is the size limit of a credential file.
	maxFileSize = 256 << 10
	lockLimit   = 10 * time.Second
)

type storedAuthority struct {
	Format  int               `json:"format"`
	Entries map[string]string `json:"entries"`
}

// Dir is a directory of credential files.
type Dir string

// Read implements Source.
func (d Dir) Read(name string) ([]byte, error) {
	return durable.ReadFile(filepath.Join(string(d), name), maxFileSize)
}

// Write stores the files.
func (d Dir) Write(files Files) error {
	write := func(name string) error { return durable.WriteFile(filepath.Join(string(d), name), files[name]) }
	var group errgroup.Group // Each waits for the disk, and they can wait together.
	for name := range files {
		if name != Issued {
			group.Go(func() error { return write(name) })
		}
	}
	if err := group.Wait(); err != nil || files[Issued] == nil {
		return err
	}
	return write(Issued)
}

// Provide issues and stores the files, unless those that are there will do.
func (d Dir) Provide(request Request, now time.Time) error {
	if request.MetBy(d, now) {
		return nil
	}
	// The files may be half written by another process, which a second writer would tear for the next.
	defer d.lock()()
	if request.MetBy(d, now) {
		return nil
	}
	files, err := request.Issue(now)
	if err == nil {
		err = d.Write(files)
	}
	if err != nil {
		return fmt.Errorf("renew the certificates in %s: %w", d, err)
	}
	return nil
}

// lock keeps other writers out for a while. Where it cannot be had, writing is still better than not.
func (d Dir) lock() (unlock func()) {
	ctx, cancel := context.WithTimeout(context.Background(), lockLimit)
	defer cancel()
	_ = os.MkdirAll(string(d), 0o700)
	lock := flock.New(string(d), flock.SetFlag(os.O_RDONLY))
	_, _ = lock.TryLockContext(ctx, 10*time.Millisecond)
	return func() { _ = lock.Close() }
}

// File is the authority as AuthorityFile.
func (a Authority) File() Files {
	stored := storedAuthority{Format: authorityFormat, Entries: map[string]string{}}
	for name, data := range a {
		stored.Entries[name] = string(data)
	}
	encoded, _ := json.MarshalIndent(stored, "", "  ") //nolint:errchkjson // Strings always encode.
	return Files{AuthorityFile: encoded}
}

// Authority reads AuthorityFile.
func (d Dir) Authority() (Authority, error) {
	data, err := d.Read(AuthorityFile)
	if err != nil {
		return nil, fmt.Errorf("read the cluster's CAs: %w", err)
	}
	var stored storedAuthority
	switch err := json.Unmarshal(data, &stored); {
	case stored.Format > authorityFormat:
		return nil, fmt.Errorf("%s in %s has format %d: a later release of Quorate wrote it; run that release", AuthorityFile, d, stored.Format)
	case err != nil || stored.Entries[PeerCAKey] == "":
		return nil, fmt.Errorf("%s in %s is damaged; copy it from a member's certificate directory", AuthorityFile, d)
	}
	a := Authority{}
	for name, text := range stored.Entries {
		a[name] = []byte(text)
	}
	return a, nil
}

// Refresh returns the later of the directory's authority and the given one, which may be nil. It
// extends CAs that have aged, and stores the result.
func (d Dir) Refresh(offered Authority, now time.Time) (Authority, error) {
	defer d.lock()()
	stored, err := d.Authority()
	if err != nil && (offered == nil || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	current := stored
	// Two changes that raced have the same serial, and the one that is offered has won.
	if offered != nil && (stored == nil || offered.Serial() >= stored.Serial() && offered.Issuance() != stored.Issuance()) {
		current = offered
	}
	if current = current.Extended(now); current.Equal(stored) {
		return current, nil
	}
	return current, d.Write(current.File())
}
