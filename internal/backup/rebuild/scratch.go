package rebuild

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"syscall"

	"quorate.dev/quorate/internal/backup/archive"
)

const (
	// reserve is left free, since a member's etcd may share the disk and needs room for two WAL files.
	reserve    = 160 << 20
	checkEvery = 16 << 20
	// A database is whole pages, so what is left over at the end of a snapshot stream is its checksum.
	sector = 512
)

func checkRoom(dir string) error {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return fmt.Errorf("measure the room in %s: %w", dir, err)
	}
	if free := stat.Bavail * uint64(stat.Bsize); free < reserve {
		return fmt.Errorf("the disk that holds %s has only %d MiB left; it needs room for one more copy of the database, and %d MiB", dir, free>>20, reserve>>20)
	}
	return nil
}

// scratchFile stops short of filling its disk.
type scratchFile struct {
	file          *os.File
	size, checkAt int64
}

func createScratch(path string) (*scratchFile, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	return &scratchFile{file: file}, err
}

func (s *scratchFile) Write(data []byte) (int, error) {
	if s.size >= s.checkAt {
		if err := checkRoom(filepath.Dir(s.file.Name())); err != nil {
			return 0, err
		}
		s.checkAt += checkEvery
	}
	n, err := s.file.Write(data)
	s.size += int64(n)
	return n, err
}

// streamFile takes etcd's snapshot stream: a database, and then its SHA-256.
type streamFile struct {
	*scratchFile
	sum hash.Hash
	// rest is what does not yet fill a sector.
	rest []byte
}

func createStreamFile(path string) (*streamFile, error) {
	scratch, err := createScratch(path)
	return &streamFile{scratchFile: scratch, sum: sha256.New()}, err
}

func (s *streamFile) Write(data []byte) (int, error) {
	size := len(data)
	if len(s.rest) > 0 {
		data = append(s.rest, data...)
	}
	whole := data[:len(data)-len(data)%sector]
	s.sum.Write(whole)
	_, err := s.scratchFile.Write(whole)
	s.rest = bytes.Clone(data[len(whole):])
	return size, err
}

// finish closes the file, and checks the stream unless there is an error already.
func (s *streamFile) finish(err error) error {
	if err = errors.Join(err, s.file.Close()); err == nil && !bytes.Equal(s.rest, s.sum.Sum(nil)) {
		return fmt.Errorf("%w, or was not written by `etcdctl snapshot save`: etcd's checksum does not match", archive.ErrDamaged)
	}
	return err
}
