// Package repo joins a store, the format and the keys: it reads and writes whole, checked objects.
package repo

import (
	"bytes"
	"cmp"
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
	// Named is the history that the place's URL ends in, if it does.
	Named      archive.History
	recipients []age.Recipient
	identities []age.Identity
}

// Open returns a repo that encrypts to the recipients, and decrypts with the place's key file.
func Open(ctx context.Context, place member.Place, recipients []string) (*Repo, error) {
	var named archive.History
	place.URL, named = archive.SplitURL(place.URL)
	opened, err := store.Open(ctx, place)
	if err != nil {
		return nil, err
	}
	r := &Repo{Store: opened, Named: named}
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

// Decrypt opens what was encrypted to the recipients apart from an object.
func (r *Repo) Decrypt(sealed []byte) ([]byte, error) {
	plain, err := age.Decrypt(bytes.NewReader(sealed), r.identities...)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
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
func (r *Repo) Write(ctx context.Context, history archive.History, object archive.Object, write func(content io.Writer) error) (_ archive.Object, err error) {
	var recipients []age.Recipient
	if object.Kind.Secret() {
		recipients = r.recipients
	}
	object.Size, err = r.put(ctx, history.Key(object), recipients, write)
	return object, err
}

func (r *Repo) put(ctx context.Context, key string, recipients []age.Recipient, write func(content io.Writer) error) (int64, error) {
	size, err := r.Put(ctx, key, func(to io.Writer) error { return archive.Seal(to, key, recipients, write) })
	if err != nil {
		return 0, fmt.Errorf("write to %s: %w", r.Name, err)
	}
	return size, nil
}

func encode[T archive.Note](value T) func(io.Writer) error {
	return func(to io.Writer) error { return json.NewEncoder(to).Encode(value) }
}

// WriteNote stores one of a history's small objects.
func WriteNote[T archive.Note](ctx context.Context, to *Repo, history archive.History, object archive.Object, value T) error {
	_, err := to.Write(ctx, history, object, encode(value))
	return err
}

// ReadNote undoes WriteNote.
func ReadNote[T archive.Note](ctx context.Context, from *Repo, key string) (value T, err error) {
	err = from.Read(ctx, key, func(content io.Reader) error {
		value, err = archive.ParseNote[T](content)
		return err
	})
	return value, err
}

// Listing is a catalog, and the half-written files that crashes have left beside it.
type Listing struct {
	catalog.Catalog
	Abandoned []string
	// heads has the key of each history's newest.
	heads map[archive.History]string
}

// Load lists the place. A head may name an object that was written during the listing, so such an object
// is looked for once more before it counts as missing.
func (r *Repo) Load(ctx context.Context) (Listing, error) {
	listing := Listing{heads: map[archive.History]string{}}
	if err := r.list(ctx, "cluster-", &listing); err != nil {
		return Listing{}, err
	}
	for _, shelf := range listing.Catalog {
		if err := r.complete(ctx, shelf, &listing); err != nil {
			return Listing{}, err
		}
	}
	return listing, nil
}

// complete reads a shelf's notes, and looks for what its head names and the listing lacks.
func (r *Repo) complete(ctx context.Context, shelf *catalog.Shelf, listing *Listing) error {
	listed := shelf.Last().Last
	if err := r.readNotes(ctx, shelf, listing.heads[shelf.History]); err != nil || shelf.HeadError != nil {
		return err
	}
	if shelf.Complete() != nil {
		if err := r.list(ctx, shelf.Dir()+"snapshots", listing); err != nil {
			return err
		}
	}
	if shelf.End() > listed {
		return r.list(ctx, commonPrefix(shelf.LogPrefix(listed), shelf.LogPrefix(shelf.End())), listing)
	}
	return nil
}

// readNotes goes on without one that is damaged, and leaves the error on the shelf.
func (r *Repo) readNotes(ctx context.Context, shelf *catalog.Shelf, headKey string) error {
	var originErr, headErr error
	if shelf.HeadError = nil; shelf.Has(archive.KindOrigin) && shelf.Origin.Descent == "" && shelf.Head.At.IsZero() { // It never changes.
		if shelf.Origin, originErr = ReadNote[archive.Origin](ctx, r, shelf.Key(archive.Object{Kind: archive.KindOrigin})); originErr != nil {
			shelf.Origin = archive.Origin{}
		}
	}
	if shelf.Head, headErr = ReadNote[archive.Head](ctx, r, cmp.Or(headKey, shelf.Key(archive.Object{}))); headErr != nil {
		shelf.Head = archive.Head{}
	}
	shelf.Head.Beat = cmp.Or(shelf.Head.Beat, archive.MaxBeat) // A head of format 1 is written only with changes.
	shelf.Released, shelf.Beating = shelf.Has(archive.KindReleased), time.Since(shelf.HeadStored) < 2*shelf.Head.Beat
	for _, err := range []error{originErr, headErr} {
		switch _, damaged := errors.AsType[*Fault](err); {
		case err == nil || errors.Is(err, fs.ErrNotExist):
		case damaged && !errors.Is(err, archive.ErrNewerFormat):
			shelf.HeadError = err
		default:
			return err
		}
	}
	return nil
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
		shelf := listing.Shelve(history)
		object.Size = entry.Size
		shelf.Add(object)
		// Sealed heads are listed last, and the newest of them last of all.
		if isHead := object.Kind == archive.KindHead || object.Kind == archive.KindSealedHead; isHead && !entry.Modified.Before(shelf.HeadStored) {
			shelf.HeadStored, listing.heads[history] = entry.Modified, entry.Key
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
