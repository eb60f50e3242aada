package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"gocloud.dev/blob"
	"gocloud.dev/blob/memblob"

	"quorate.dev/quorate/internal/core/member"
)

func TestADirectoryBehindALinkAndAFailedWrite(t *testing.T) {
	link := filepath.Join(t.TempDir(), "it's 100% a #link")
	if err := os.Symlink(t.TempDir(), link); err != nil {
		t.Fatal(err)
	}
	s, err := Open(t.Context(), member.Place{URL: (&url.URL{Scheme: "file", Path: link}).String()})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for key, outcome := range map[string]error{"a/whole": nil, "a/broken": io.ErrUnexpectedEOF} {
		_, err := s.Put(t.Context(), key, func(to io.Writer) error {
			_, _ = io.WriteString(to, "content")
			return outcome
		})
		if !errors.Is(err, outcome) {
			t.Errorf("%s: %v", key, err)
		}
	}
	var keys []string
	err = s.List(t.Context(), "a", func(entry Entry) error { keys = append(keys, entry.Key); return nil })
	if err != nil || !slices.Equal(keys, []string{"a/whole"}) || s.Has(t.Context(), "") || !s.Has(t.Context(), "a/whole") {
		t.Errorf("the store holds %v, %v", keys, err)
	}
	if err := s.Get(t.Context(), "a/broken", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a failed write is read as %v", err)
	}
}

func TestADirectoryIsListedWhileFilesComeAndGo(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(t.Context(), member.Place{URL: "file://" + dir})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	stay := []string{"a-1", "a/1", "a/2", "a0"}
	for _, key := range append([]string{"b/1"}, stay...) {
		if _, err := s.Put(t.Context(), key, func(io.Writer) error { return nil }); err != nil {
			t.Fatal(err)
		}
	}
	churning, stop := context.WithCancel(t.Context())
	var churn sync.WaitGroup
	defer churn.Wait()
	defer stop()
	churn.Go(func() {
		for path := filepath.Join(dir, "a", "passing"); churning.Err() == nil; {
			_ = errors.Join(os.WriteFile(path, nil, 0o600), os.Remove(path))
		}
	})
	for range 2000 {
		var keys []string
		err := s.List(t.Context(), "a", func(entry Entry) error { keys = append(keys, entry.Key); return nil })
		if keys = slices.DeleteFunc(keys, func(key string) bool { return key == "a/passing" }); err != nil || !slices.Equal(keys, stay) {
			t.Fatalf("the store holds %v, %v", keys, err)
		}
	}
}

// closed has folders of another user, which root could not otherwise be kept out of.
type closed struct{ fstest.MapFS }

func (c closed) ReadDir(name string) ([]fs.DirEntry, error) {
	if name != "." {
		return nil, fs.ErrPermission
	}
	return c.MapFS.ReadDir(name)
}

func TestAFolderThatCannotBeReadIsNotEmpty(t *testing.T) {
	for file, want := range map[string]error{"cluster-1/head": fs.ErrPermission, "lost+found/1": nil} {
		if _, err := listDirectory(t.Context(), closed{fstest.MapFS{file: {}}}, "cluster-"); !errors.Is(err, want) {
			t.Errorf("with %s: %v, want %v", file, err, want)
		}
	}
}

func TestAnObjectOfTooManyPartsIsRefused(t *testing.T) {
	Clouds["small"] = Cloud{
		Open:   func(context.Context, *url.URL) (*blob.Bucket, error) { return memblob.OpenBucket(nil), nil },
		Status: func(error) int { return 0 }, MaxParts: 1,
	}
	s, err := Open(t.Context(), member.Place{URL: "small://bucket"})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	put := func(key string, size int) error {
		_, err := s.Put(t.Context(), key, func(to io.Writer) error { _, err := to.Write(make([]byte, size)); return err })
		return err
	}
	if err := put("fits", PartSize); err != nil {
		t.Error(err)
	}
	if err := put("over", PartSize+1); err == nil || !strings.Contains(err.Error(), member.Size(PartSize)) || s.Has(t.Context(), "over") {
		t.Errorf("a byte too many: %v", err)
	}
}

func TestSamePlace(t *testing.T) {
	for other, want := range map[string]bool{"s3://b/main/?region=x": true, "s3://b/main2": false, "gs://b/main": false, "s3://b/main?endpoint=https://other": false, "s3://b/main?storage_account=other": false} {
		if SamePlace("s3://b/main", other) != want {
			t.Errorf("%s: want %t", other, want)
		}
	}
}
