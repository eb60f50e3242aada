package store

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
)

// listDirectory gives the files in the order of their keys. fileblob's own listing fails when a file goes
// while it runs, as one does at every write, and takes a store that it cannot read for an empty one.
func listDirectory(ctx context.Context, dir fs.FS, prefix string) (entries []Entry, _ error) {
	err := fs.WalkDir(dir, ".", func(key string, found fs.DirEntry, err error) error {
		var info fs.FileInfo
		switch {
		case err != nil:
		case found.IsDir() && key != "." && !strings.HasPrefix(key+"/", prefix) && !strings.HasPrefix(prefix, key+"/"):
			return fs.SkipDir // It is not opened, so it may be somebody else's, such as lost+found.
		case !found.IsDir() && strings.HasPrefix(key, prefix):
			if info, err = found.Info(); err == nil {
				entries = append(entries, Entry{key, info.Size(), info.ModTime()})
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return errors.Join(err, ctx.Err())
	})
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
	return entries, err
}
