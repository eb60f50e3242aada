// Package repo joins a store, the format and the keys: it reads and writes whole, checked objects.
package repo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"filippo.io/age"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/store"
	"quorate.dev/quorate/internal/core/member"
)

// The size limits of a place.
const (
	MaxObjects   = 2_000_000
	MaxHistories = 1000
)

// abandonedAfter is when a half-written file is taken to have lost its writer.
const abandonedAfter = time.Hour

// Repo is the backups in one place. It is safe for concurrent use.
type Repo struct {
	*store.Store
	recipients []age.Recipient
	identities []age.Identity
}

// Open returns a repo that encrypts to the recipients, and decrypts with the place's key file.
func Open(ctx context.Context, place member.Place, recipients []string) (*Repo, error) {
	opened, err := store.Open(ctx, place)
	if err != nil {
		return nil, err
	}
	r := &Repo{Store: opened}
	if len(recipients) > 0 {
		if r.recipients, err = age.ParseRecipients(strings.NewReader(strings.Join(recipients, "\n"))); err != nil {
			return nil, fmt.Errorf("backup.recipients: %w", err)
		}
	}
	if text := opened.Secrets[store.KeyFile]; text != "" {
		if r.identities, err = age.ParseIdentities(strings.NewReader(text)); err != nil {
			return nil, fmt.Errorf("%s holds no age identity; write it with age-keygen", store.KeyFile)
		}
	}
	return r, nil
}

// Fault is an object that cannot be used, as opposed to a store that cannot be reached.
type Fault struct {
	Key   string
	Cause error
}

func (f *Fault) Error() string {
	if errors.Is(f.Cause, fs.ErrNotExist) {
		return f.Key + " is missing"
	}
	return fmt.Sprintf("%s is refused: %v", f.Key, f.Cause)
}

func (f *Fault) Unwrap() error { return f.Cause }

// Read passes an object's content to read, as archive.Unseal does.
func (r *Repo) Read(ctx context.Context, key string, read func(content io.Reader) error) error {
	return r.Blame(key, r.Get(ctx, key, func(stored io.Reader) error { return r.Unseal(stored, key, read) }))
}

// Unseal opens an object that has been fetched.
func (r *Repo) Unseal(stored io.Reader, key string, read func(content io.Reader) error) error {
	return archive.Unseal(stored, key, r.identities, read)
}

// Blame names the object in an error.
func (r *Repo) Blame(key string, err error) error {
	for _, cause := range []error{fs.ErrNotExist, archive.ErrDamaged, archive.ErrWrongKey, archive.ErrNewerFormat} {
		if errors.Is(err, cause) {
			return &Fault{Key: key, Cause: err}
		}
	}
	if err != nil {
		return fmt.Errorf("read %s from %s: %w", key, r.Name, err)
	}
	return nil
}

// Write stores an object, and returns it with its size.
func (r *Repo) Write(ctx context.Context, history archive.History, object archive.Object, write func(content io.Writer) error) (archive.Object, error) {
	key, recipients := history.Key(object), r.recipients
	if object.Kind == archive.KindHead {
		recipients = nil
	}
	var err error
	if object.Size, err = r.Put(ctx, key, func(to io.Writer) error { return archive.Seal(to, key, recipients, write) }); err != nil {
		return object, fmt.Errorf("write to %s: %w", r.Name, err)
	}
	return object, nil
}

// WriteHead replaces a history's head.
func (r *Repo) WriteHead(ctx context.Context, history archive.History, head archive.Head) error {
	_, err := r.Write(ctx, history, archive.Object{Kind: archive.KindHead}, func(to io.Writer) error { return json.NewEncoder(to).Encode(head) })
	return err
}

// Listing is a catalog, and the half-written files that crashes have left beside it.
type Listing struct {
	catalog.Catalog
	Abandoned []string
}

// Load lists the place. A head may name an object that was written during the listing, so such an object
// is looked for once more before it counts as missing.
func (r *Repo) Load(ctx context.Context) (Listing, error) {
	var listing Listing
	if err := r.list(ctx, "cluster-", &listing); err != nil {
		return Listing{}, err
	}
	for _, shelf := range listing.Catalog {
		listed := shelf.End()
		err := r.Read(ctx, shelf.Key(archive.Object{Kind: archive.KindHead}), func(content io.Reader) (err error) {
			shelf.Head, err = archive.ParseHead(content)
			return err
		})
		switch fault := (*Fault)(nil); {
		case errors.Is(err, fs.ErrNotExist):
		case errors.As(err, &fault) && !errors.Is(err, archive.ErrNewerFormat):
			shelf.Head, shelf.HeadError = archive.Head{}, err
		case err != nil:
			return Listing{}, err
		case shelf.End() > listed || shelf.Complete() != nil:
			if err := r.list(ctx, shelf.Dir()+"snapshots", &listing); err != nil {
				return Listing{}, err
			}
			if err := r.list(ctx, commonPrefix(shelf.LogPrefix(listed), shelf.LogPrefix(shelf.End())), &listing); err != nil {
				return Listing{}, err
			}
		}
	}
	return listing, nil
}

func commonPrefix(a, b string) string {
	for !strings.HasPrefix(b, a) {
		a = a[:len(a)-1]
	}
	return strings.TrimSuffix(a, "/")
}

func (r *Repo) list(ctx context.Context, prefix string, listing *Listing) error {
	count := 0
	err := r.List(ctx, prefix, func(entry store.Entry) error {
		if count++; count > MaxObjects || len(listing.Catalog) > MaxHistories {
			return fmt.Errorf("it has over %d objects or %d epochs; delete old ones, or use a new place", MaxObjects, MaxHistories)
		}
		history, object, ok := archive.ParseKey(entry.Key)
		if !ok {
			if halfWritten(entry.Key) && time.Since(entry.Modified) > abandonedAfter {
				listing.Abandoned = append(listing.Abandoned, entry.Key)
			}
			return nil
		}
		if shelf := listing.Shelve(history); object.Kind != archive.KindHead {
			object.Size = entry.Size
			shelf.Add(object)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("list %s: %w", r.Name, err)
	}
	return nil
}

// halfWritten recognizes KEY.NUMBER.tmp, under which a directory's objects are written.
func halfWritten(key string) bool {
	stem, temporary := strings.CutSuffix(key, ".tmp")
	_, _, ours := archive.ParseKey(stem[:max(0, strings.LastIndex(stem, "."))])
	return temporary && ours
}
