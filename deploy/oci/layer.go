package oci

import (
	"archive/tar"
	"bytes"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"time"
)

// epoch is the time of everything in an image.
var epoch = time.Unix(0, 0).UTC()

// archiveFiles returns a tar of the files and their parent directories, in a
// fixed order, owned by root and readable by any user.
func archiveFiles(files map[string]string) ([]byte, error) {
	dirs, err := parentDirectories(files)
	if err != nil {
		return nil, err
	}
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for _, dir := range dirs {
		header := &tar.Header{Typeflag: tar.TypeDir, Name: dir[1:] + "/", Mode: 0o755, ModTime: epoch}
		if err := w.WriteHeader(header); err != nil {
			return nil, fmt.Errorf("add %s: %w", dir, err)
		}
	}
	for _, dest := range slices.Sorted(maps.Keys(files)) {
		if err := addFile(w, dest, files[dest]); err != nil {
			return nil, fmt.Errorf("add %s: %w", dest, err)
		}
	}
	if err := w.Close(); err != nil {
		return nil, fmt.Errorf("finish the layer: %w", err)
	}
	return buf.Bytes(), nil
}

func parentDirectories(files map[string]string) ([]string, error) {
	dirs := map[string]bool{}
	for dest := range files {
		if !path.IsAbs(dest) || path.Clean(dest) != dest || dest == "/" {
			return nil, fmt.Errorf("destination %q must be a clean absolute path, such as /usr/local/bin/app", dest)
		}
		for dir := path.Dir(dest); dir != "/"; dir = path.Dir(dir) {
			if _, isFile := files[dir]; isFile {
				return nil, fmt.Errorf("destination %s is inside %s, which is a file", dest, dir)
			}
			dirs[dir] = true
		}
	}
	return slices.Sorted(maps.Keys(dirs)), nil
}

func addFile(w *tar.Writer, dest, source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", source)
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	// Only the executable bit is kept, so the builder's umask cannot change the image.
	header := &tar.Header{Typeflag: tar.TypeReg, Name: dest[1:], Mode: 0o644, Size: int64(len(data)), ModTime: epoch}
	if info.Mode()&0o100 != 0 {
		header.Mode = 0o755
	}
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}
