// Package dbfile reads a few facts in an etcd database. It takes no lock, so it works under an etcd
// that runs with no quorum and answers nobody, and it is small enough for the agent to link.
package dbfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
)

// bbolt's layout. Its numbers are in the machine's byte order.
const (
	headerSize  = 16 // of a page, of an element and of a bucket
	metaSize    = 64
	magic       = 0xED0CDAED
	branchPage  = 0x01
	leafPage    = 0x02
	maxDepth    = 32
	maxPageSize = 1 << 20
	// maxKey is more than etcd's bucket names and revisions take.
	maxKey = 64
)

var errUnreadable = errors.New("it is not an etcd database, or is being written")

// Version changes whenever a transaction is committed.
type Version uint64

// File reads the database at a path.
func File(path string) (revision int64, version Version, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	return Read(file)
}

// Index is the place in raft's log that the database at a path has reached.
func Index(path string) (uint64, error) {
	const name = "consistent_index"
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	d := &database{from: file}
	key, at := d.floor(d.bucket(d.meta(), "meta"), []byte(name))
	if index := d.read(at, 8); !d.failed && string(key) == name {
		return binary.BigEndian.Uint64(index), nil
	}
	return 0, errUnreadable
}

// Whole reports whether a file is an etcd database, and as long as it says that it is.
func Whole(path string) (revision int64, whole bool) {
	file, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	revision, _, err = Read(file)
	d := &database{from: file}
	d.read(d.size()-1, 1)
	return revision, err == nil && !d.failed
}

// CutShort reports whether a database is seen to be shorter than it says that it is.
func CutShort(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	d := &database{from: file}
	size := d.size()
	info, err := file.Stat()
	return err == nil && !d.failed && info.Size() < size
}

// Read reads a database. Whatever it holds, that takes at most 5,000 small reads.
func Read(from io.ReaderAt) (revision int64, version Version, err error) {
	d := &database{from: from}
	meta := d.meta()
	if d.failed {
		return 0, 0, errUnreadable
	}
	last, _ := d.floor(d.bucket(meta, "key"), nil)
	switch {
	case d.failed:
		return 0, 0, errUnreadable
	case len(last) < 8:
		return 1, Version(u64(meta[48:])), nil
	}
	return int64(binary.BigEndian.Uint64(last)), Version(u64(meta[48:])), nil
}

type database struct {
	from     io.ReaderAt
	pageSize int64
	failed   bool
}

func (d *database) read(offset, size int64) []byte {
	data := make([]byte, size)
	if n, _ := d.from.ReadAt(data, max(offset, 0)); n < len(data) || offset < 0 {
		d.failed = true
	}
	return data
}

// meta returns the later of the two pages that say where all else is.
func (d *database) meta() []byte {
	meta := d.read(headerSize, metaSize)
	if d.pageSize = int64(u32(meta[8:])); u32(meta) != magic || d.pageSize > maxPageSize {
		d.failed = true
	} else if second := d.read(d.pageSize+headerSize, metaSize); u32(second) == magic && u64(second[48:]) > u64(meta[48:]) {
		return second
	}
	return meta
}

// size is the length that the database says that it has.
func (d *database) size() int64 { return d.page(d.meta()[40:]) }

func (d *database) page(id []byte) int64 { return int64(u64(id)) * d.pageSize }

// bucket returns the offset of a bucket's first page.
func (d *database) bucket(meta []byte, name string) int64 {
	found, header := d.floor(d.page(meta[16:]), []byte(name))
	if string(found) != name {
		d.failed = true
	}
	if root := d.page(d.read(header, 8)); root != 0 {
		return root
	}
	return header + headerSize // A small bucket's one page follows its header.
}

// floor finds the last key that is at most the limit, or the very last, and the offset of its value.
func (d *database) floor(page int64, limit []byte) (key []byte, value int64) {
	for range maxDepth {
		header := d.read(page, headerSize)
		flags, count := binary.NativeEndian.Uint16(header[8:]), int64(binary.NativeEndian.Uint16(header[10:]))
		if flags != branchPage && flags != leafPage || limit != nil && count > maxKey {
			break
		}
		var element []byte
		for i := count; i > 0 && !d.failed; i-- {
			at := page + i*headerSize
			element = d.read(at, headerSize)
			place := element
			if flags == leafPage {
				place = element[4:]
			}
			start, size := at+int64(u32(place)), int64(u32(place[4:]))
			if key, value = d.read(start, min(size, maxKey)), start+size; limit == nil || bytes.Compare(key, limit) <= 0 {
				break
			}
		}
		if flags == leafPage || element == nil {
			return key, value
		}
		page = d.page(element[8:])
	}
	d.failed = true
	return nil, 0
}

func u32(data []byte) uint32 { return binary.NativeEndian.Uint32(data) }
func u64(data []byte) uint64 { return binary.NativeEndian.Uint64(data) }
