package store

import (
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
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

func TestSamePlace(t *testing.T) {
	for other, want := range map[string]bool{"s3://b/main/?region=x": true, "s3://b/main2": false, "gs://b/main": false, "s3://b/main?endpoint=https://other": false} {
		if SamePlace("s3://b/main", other) != want {
			t.Errorf("%s: want %t", other, want)
		}
	}
}
