package dbfile

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// ErrMalformed is the error for a page or a key that cannot be decoded.
var ErrMalformed = errors.New("it cannot be decoded")

// KeyValue is one version of a key. Its bytes are borrowed. That of a deletion has only the key and Modified.
type KeyValue struct {
	Key, Value                        []byte
	Created, Modified, Version, Lease int64
}

// Deleted reports whether it is that of a deletion.
func (kv KeyValue) Deleted() bool { return kv.Version == 0 }

// message has the first fields of a protocol buffer by their numbers, with nothing copied.
type message [7]struct {
	number uint64
	bytes  []byte
}

func (m *message) parse(data []byte) error {
	for len(data) > 0 {
		field, kind, tagSize := protowire.ConsumeTag(data)
		if tagSize < 0 {
			return ErrMalformed
		}
		var size int
		switch data = data[tagSize:]; {
		case int(field) < len(m) && kind == protowire.VarintType:
			m[field].number, size = protowire.ConsumeVarint(data)
		case int(field) < len(m) && kind == protowire.BytesType:
			m[field].bytes, size = protowire.ConsumeBytes(data)
		default:
			size = protowire.ConsumeFieldValue(field, kind, data)
		}
		if size < 0 {
			return ErrMalformed
		}
		data = data[size:]
	}
	return nil
}

// ParseKeyValue decodes one as etcd stores it.
func ParseKeyValue(data []byte) (KeyValue, error) {
	var m message
	err := m.parse(data)
	return KeyValue{Key: m[1].bytes, Created: int64(m[2].number), Modified: int64(m[3].number), Version: int64(m[4].number), Value: m[5].bytes, Lease: int64(m[6].number)}, err
}

// Contents reads all of a database that does not change meanwhile. Unlike bbolt it maps nothing, and so stays small.
type Contents struct {
	// Revision is the last one, and Compacted the one up to which history is dropped.
	Revision, Compacted int64

	d    *database
	meta []byte
	// unread is how many more bytes a walk may read, which ends one through pages that point at each other.
	unread  int64
	buffers [maxDepth][]byte
	behind  readBehind
}

// Open reads a database's revisions.
func Open(from io.ReaderAt) (*Contents, error) {
	revision, _, err := Read(from)
	if err != nil {
		return nil, err
	}
	c := &Contents{d: &database{from: from}, behind: readBehind{from: from}}
	c.meta = c.d.meta()
	err = c.each("meta", func(key, value []byte) error {
		if name := string(key); (name == "scheduledCompactRev" || name == "finishedCompactRev") && len(value) >= 8 {
			c.Compacted = max(c.Compacted, int64(binary.BigEndian.Uint64(value)))
		}
		return nil
	})
	c.Revision = max(revision, c.Compacted)
	return c, err
}

// Backward passes on every version of every key, the newest first.
func (c *Contents) Backward(visit func(KeyValue) error) error {
	return c.each("key", func(position, stored []byte) error {
		kv, err := ParseKeyValue(stored)
		if err != nil || len(position) < 8 {
			return ErrMalformed
		}
		kv.Modified = int64(binary.BigEndian.Uint64(position))
		return visit(kv)
	})
}

// Leases passes on each lease with the seconds that it was granted.
func (c *Contents) Leases(visit func(id, ttl int64)) error {
	return c.each("lease", func(_, stored []byte) error {
		var m message
		err := m.parse(stored)
		visit(int64(m[1].number), int64(m[2].number))
		return err
	})
}

func (c *Contents) each(bucket string, visit func(key, value []byte) error) error {
	root := c.d.bucket(c.meta, bucket)
	if c.unread = c.d.page(c.meta[40:]); c.d.failed {
		return ErrMalformed
	}
	return c.walk(root, 0, visit)
}

func (c *Contents) walk(offset int64, depth int, visit func(key, value []byte) error) error {
	page, err := c.readPage(offset, depth)
	if err != nil {
		return err
	}
	flags, count := binary.NativeEndian.Uint16(page[8:]), int(binary.NativeEndian.Uint16(page[10:]))
	if flags != branchPage && flags != leafPage || (count+1)*headerSize > len(page) {
		return ErrMalformed
	}
	for i := count; i > 0 && err == nil; i-- {
		element := page[i*headerSize:]
		if flags == branchPage {
			err = c.walk(c.d.page(element[8:]), depth+1, visit)
			continue
		}
		key := int64(u32(element[4:]))
		value := key + int64(u32(element[8:]))
		end := value + int64(u32(element[12:]))
		if end > int64(len(element)) {
			return ErrMalformed
		}
		err = visit(element[key:value], element[value:end])
	}
	return err
}

// maxNode is more than a page and those that it overflows into hold, with values of the largest size.
const maxNode = 1 << 30

// readPage returns a page and those that it overflows into.
func (c *Contents) readPage(offset int64, depth int) ([]byte, error) {
	for size := c.d.pageSize; depth < maxDepth && offset >= 0 && size <= min(c.unread, maxNode); {
		if int64(len(c.buffers[depth])) < size {
			c.buffers[depth] = make([]byte, size)
		}
		n, err := c.behind.ReadAt(c.buffers[depth][:size], offset)
		if err != nil && !errors.Is(err, io.EOF) { // A small bucket lies within another's page, which may be the last.
			return nil, err
		} else if n < headerSize {
			break
		}
		whole := c.d.pageSize * (1 + int64(u32(c.buffers[depth][12:])))
		if whole <= size {
			c.unread -= size
			return c.buffers[depth][:n], nil
		}
		size = whole
	}
	return nil, ErrMalformed
}

const stretch = 256 << 10

// readBehind is read-ahead for a reader that goes backwards, which the kernel has none of. A database's pages are
// mostly in the order of their revisions.
type readBehind struct {
	from io.ReaderAt
	// held begins at start, and last is the offset that was asked for last.
	held        []byte
	start, last int64
}

func (r *readBehind) ReadAt(data []byte, offset int64) (int, error) {
	end, adjoins := offset+int64(len(data)), offset < r.last && r.last-offset <= stretch/8
	if r.last = offset; offset < r.start || end > r.start+int64(len(r.held)) {
		if !adjoins || len(data) > stretch {
			return r.from.ReadAt(data, offset)
		}
		r.start = max(0, end-stretch)
		r.held = slices.Grow(r.held[:0], stretch)[:end-r.start]
		if n, _ := r.from.ReadAt(r.held, r.start); n < len(r.held) {
			r.held = r.held[:0]
			return r.from.ReadAt(data, offset)
		}
	}
	return copy(data, r.held[offset-r.start:]), nil
}
