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
	"sync"
	"testing"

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

func TestSamePlace(t *testing.T) {
	for other, want := range map[string]bool{"s3://b/main/?region=x": true, "s3://b/main2": false, "gs://b/main": false, "s3://b/main?endpoint=https://other": false} {
		if SamePlace("s3://b/main", other) != want {
			t.Errorf("%s: want %t", other, want)
		}
	}
}
