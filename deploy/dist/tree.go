package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"time"
)

// timestamp is that of every archived file. Some tools take zero for "missing".
var timestamp = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// tree is files by their relative paths.
type tree map[string]file

type file struct {
	data       []byte
	executable bool
}

// readTree reads a directory, and puts its files below another.
func readTree(dir, below string) (tree, error) {
	files, source := tree{}, os.DirFS(dir)
	return files, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		data, err := fs.ReadFile(source, name)
		files[path.Join(below, name)] = file{data: data, executable: info.Mode()&0o100 != 0}
		return err
	})
}

// tar is owned by root, and lists each directory before its files, as dpkg needs.
func (t tree) tar() ([]byte, error) {
	headers := map[string]*tar.Header{}
	for name, f := range t {
		headers[name] = &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(f.data))}
		if f.executable {
			headers[name].Mode = 0o755
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			headers[dir] = &tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: 0o755}
		}
	}
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		header := headers[name]
		header.ModTime, header.Uname, header.Gname = timestamp, "root", "root"
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(t[name].data); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return archive.Bytes(), err
}

func (t tree) tarGz() ([]byte, error) {
	archive, err := t.tar()
	if err != nil {
		return nil, err
	}
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err = writer.Write(archive)
	err = errors.Join(err, writer.Close())
	return compressed.Bytes(), err
}
