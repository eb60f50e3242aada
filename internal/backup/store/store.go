// Package store reads and writes the objects under one URL. The program chooses which clouds to link.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/durable"
)

// An upload sends one part while it fills the next, which is most of a worker's memory. S3 takes none smaller.
const (
	PartSize    = 5 << 20
	PartsAtOnce = 1
)

const pageSize = 1000

// Store is safe for concurrent use.
type Store struct {
	// Name is the URL without its parameters, for messages.
	Name string
	// Identity is the same for URLs that are the SamePlace.
	Identity string
	Secrets  Secrets

	bucket *blob.Bucket
	cloud  Cloud
	// path is the URL's, in the bucket. dir is set if the bucket is a directory.
	path, dir string
}

// Open makes no request, and creates nothing.
func Open(ctx context.Context, place member.Place) (*Store, error) {
	parsed, err := url.Parse(place.URL)
	if err != nil {
		return nil, fmt.Errorf("the backup URL: %w", errors.Unwrap(err))
	}
	s := &Store{Name: parsed.Scheme + "://" + parsed.Host + parsed.Path, Identity: identity(place.URL), path: strings.Trim(parsed.Path, "/")}
	if s.Secrets, err = ReadSecrets(place.SecretDir); err != nil {
		return nil, err
	}
	if parsed.Scheme == "file" {
		// Rooted here, the bucket can be opened while the directory is away.
		if s.dir, err = filepath.EvalSymlinks(parsed.Path); err != nil { // A listing follows no link.
			s.dir = filepath.Clean(parsed.Path)
		}
		s.path, s.cloud.Status = strings.Trim(s.dir, "/"), func(error) int { return 0 }
		s.bucket, err = fileblob.OpenBucket("/", &fileblob.Options{NoTempDir: true, DirFileMode: 0o700, Metadata: fileblob.MetadataDontWrite})
	} else if LeftOut(place.URL) {
		err = errors.New("this quorate was built without that kind of store; install quorate-backup beside it, or build it with -tags allclouds")
	} else if s.cloud = Clouds[parsed.Scheme]; s.cloud.Open == nil {
		err = errors.New("use a URL that starts with s3://, gs://, azblob:// or file://")
	} else {
		parsed.Path, parsed.RawPath = "", ""
		unusable := s.Secrets.lend(place.SecretDir, func() { s.bucket, err = s.cloud.Open(ctx, parsed) })
		err = cmp.Or(unusable, err)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", s.Name, err)
	}
	return s, nil
}

// SamePlace reports whether two URLs differ at most in how they are spelled and how the store is spoken to.
func SamePlace(a, b string) bool { return identity(a) == identity(b) }

func identity(text string) string {
	parsed, err := url.Parse(text)
	if err != nil {
		return text
	}
	query := parsed.Query()
	return fmt.Sprintln(parsed.Scheme, parsed.Host, strings.Trim(parsed.Path, "/"), strings.TrimRight(query.Get("endpoint"), "/"), query.Get("storage_account"))
}

// Paced reports whether the store limits how often one object is written.
func (s *Store) Paced() bool { return strings.HasPrefix(s.Name, "gs:") }

// Close releases the store's connections.
func (s *Store) Close() { _ = s.bucket.Close() }

// at returns the bucket's key for one of the store's. The empty key is the URL itself.
func (s *Store) at(key string) string { return strings.Trim(s.path+"/"+key, "/") }

// Has reports whether an object is seen to be there. Of the empty key, it tells whether the URL names one
// object, and not a place with many.
func (s *Store) Has(ctx context.Context, key string) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if s.at(key) == "" {
		return false
	}
	attributes, err := s.bucket.Attributes(ctx, s.at(key))
	return err == nil && attributes.Size > 0
}

// Ping fails unless the store answers.
func (s *Store) Ping(ctx context.Context) error {
	if err := s.Get(ctx, "cluster-none", func(io.Reader) error { return nil }); !errors.Is(err, fs.ErrNotExist) && err != nil {
		return fmt.Errorf("%s does not answer: %w", s.Name, err)
	}
	return nil
}

// Absent reports whether the store is a directory that does not exist. It lists as empty, since the first write makes it.
func (s *Store) Absent() bool {
	_, err := os.Stat(s.dir)
	return s.dir != "" && errors.Is(err, fs.ErrNotExist)
}

// Put stores all that write writes, or nothing. It returns the size.
func (s *Store) Put(ctx context.Context, key string, write func(io.Writer) error) (int64, error) {
	return s.put(ctx, key, false, write)
}

// Create is Put for an object that is not there. Of two at once, one fails with ErrRefused, in a store that can do that.
func (s *Store) Create(ctx context.Context, key string, write func(io.Writer) error) error {
	if s.dir == "" {
		_, err := s.put(ctx, key, true, write)
		return err
	}
	// fileblob looks and then renames, which keeps no other process out. A link is never made twice.
	draft := key + "." + member.Random[string]() + ".tmp"
	if _, err := s.Put(ctx, draft, write); err != nil {
		return err
	}
	defer os.Remove(filepath.Join(s.dir, draft))
	if err := os.Link(filepath.Join(s.dir, draft), filepath.Join(s.dir, key)); errors.Is(err, fs.ErrExist) {
		return ErrRefused
	} else if err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(filepath.Join(s.dir, key)))
}

func (s *Store) put(ctx context.Context, key string, ifAbsent bool, write func(io.Writer) error) (int64, error) {
	watch := watchProgress(ctx)
	defer watch.stop()
	var file *os.File
	writer, err := s.bucket.NewWriter(watch.ctx, s.at(key), &blob.WriterOptions{
		ContentType: "application/octet-stream", BufferSize: PartSize, MaxConcurrency: PartsAtOnce, IfNotExist: ifAbsent,
		BeforeWrite: func(as func(any) bool) error {
			if as(&file); s.cloud.TuneUpload != nil {
				s.cloud.TuneUpload(s.bucket, as)
			}
			return nil
		},
	})
	if err != nil {
		return 0, watch.explain(err)
	}
	counted := &progressWriter{to: writer, watch: watch, limit: s.cloud.MaxParts * PartSize}
	if err = write(counted); err == nil && file != nil {
		err = errors.Join(file.Chmod(0o600), file.Sync())
	}
	if err != nil {
		err = watch.explain(err)
		watch.stop() // Closing then discards the upload.
		_ = writer.Close()
		return 0, err
	}
	if err = writer.Close(); err == nil && file != nil {
		err = syncDirs(filepath.Dir(file.Name()), s.dir)
	}
	return counted.size, watch.explain(s.marked(err))
}

// syncDirs makes a new file's name outlive a crash, along with any directory that was made for it.
func syncDirs(dir, top string) error {
	for ; len(dir) >= len(top) && dir != "/"; dir = filepath.Dir(dir) {
		if err := durable.SyncDir(dir); err != nil {
			return err
		}
	}
	return nil
}

// Get passes an object to read. The error for one that does not exist is fs.ErrNotExist.
func (s *Store) Get(ctx context.Context, key string, read func(io.Reader) error) error {
	watch := watchProgress(ctx)
	defer watch.stop()
	reader, err := s.bucket.NewReader(watch.ctx, s.at(key), nil)
	if s.missing(err) {
		return fs.ErrNotExist
	} else if err != nil {
		return watch.explain(err)
	}
	defer reader.Close()
	return watch.explain(read(&progressReader{from: reader, watch: watch}))
}

// Delete succeeds if the object is gone already.
func (s *Store) Delete(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := s.bucket.Delete(ctx, s.at(key)); !s.missing(err) {
		return unsigned(s.marked(err))
	}
	return nil
}

// Entry is one line of a listing.
type Entry struct {
	Key      string
	Size     int64
	Modified time.Time
}

// List visits every object whose key starts with the prefix.
func (s *Store) List(ctx context.Context, prefix string, visit func(Entry) error) error {
	if s.dir != "" {
		entries, err := listDirectory(ctx, os.DirFS(s.dir), prefix)
		for i := 0; err == nil && i < len(entries); i++ {
			err = visit(entries[i])
		}
		return err
	}
	watch := watchProgress(ctx)
	defer watch.stop()
	options := &blob.ListOptions{Prefix: s.at(prefix)}
	for token := blob.FirstPageToken; len(token) > 0; watch.note() {
		page, next, err := s.bucket.ListPage(watch.ctx, token, pageSize, options)
		if err != nil {
			return watch.explain(err)
		}
		for _, object := range page {
			if err := visit(Entry{prefix + strings.TrimPrefix(object.Key, options.Prefix), object.Size, object.ModTime}); err != nil {
				return err
			}
		}
		token = next
	}
	return nil
}
