package archive

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
)

// MaxRecordSize is the size limit of one record, and so of one key with its value.
const MaxRecordSize = 128 << 20

// Tag is the kind of a record.
type Tag byte

// The kinds of record.
const (
	TagDatabase Tag = 'D' // the next bytes of etcd's snapshot stream
	TagRevision Tag = 'R' // a revision and when it was seen; its changes follow
	TagPut      Tag = 'P' // a KeyValue, as etcd stores it
	TagDelete   Tag = 'X' // a key
	TagLease    Tag = 'L' // a lease ID and the TTL that it was granted
	TagAuthor   Tag = 'u' // two revisions, and who made those from the one to the other
)

// Record is one entry of a snapshot or a piece of log.
type Record struct {
	Tag  Tag
	Data []byte
}

// Numbers reads the two numbers of a revision or a lease.
func (r Record) Numbers() (int64, int64) {
	return int64(binary.BigEndian.Uint64(r.Data)), int64(binary.BigEndian.Uint64(r.Data[8:]))
}

// Change reads a put or a deletion, and refuses any other record.
func (r Record) Change() (dbfile.KeyValue, error) {
	if r.Tag == TagDelete {
		return dbfile.KeyValue{Key: r.Data}, nil
	} else if r.Tag != TagPut {
		return dbfile.KeyValue{}, fmt.Errorf("%w: it has a record out of place", ErrDamaged)
	}
	kv, err := dbfile.ParseKeyValue(r.Data)
	if err != nil || kv.Deleted() {
		return kv, fmt.Errorf("%w: a key cannot be decoded", ErrDamaged)
	}
	return kv, nil
}

func numbers(tag Tag, a, b int64) Record {
	return Record{tag, binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), uint64(a)), uint64(b))}
}

func (r Record) appendHeader(to []byte) []byte {
	return binary.AppendUvarint(append(to, byte(r.Tag)), uint64(len(r.Data)))
}

// Append encodes the record.
func (r Record) Append(to []byte) []byte { return append(r.appendHeader(to), r.Data...) }

// Write encodes the record.
func (r Record) Write(to io.Writer) error {
	if _, err := to.Write(r.appendHeader(nil)); err != nil {
		return err
	}
	_, err := to.Write(r.Data)
	return err
}

// ReadRecords passes on each record, whose data is valid only during the call.
func ReadRecords(content io.Reader, visit func(Record) error) error {
	from := bufio.NewReaderSize(content, bufferSize/4)
	var large bytes.Buffer
	for {
		first, err := from.ReadByte()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		tag := Tag(first)
		size, err := binary.ReadUvarint(from)
		if err != nil || !tag.allows(size) {
			return fmt.Errorf("%w: it has a record of kind %q and %d bytes", ErrDamaged, first, size)
		}
		data, err := from.Peek(int(size))
		if err == nil {
			_, err = from.Discard(len(data))
		} else {
			large.Reset() // It grows with what arrives, and not with what the size claims.
			_, err = io.CopyN(&large, from, int64(size))
			data = large.Bytes()
		}
		if err != nil {
			return fmt.Errorf("%w: a record is cut short", ErrDamaged)
		}
		if tag.optional() && tag != TagAuthor {
			continue
		}
		if err := visit(Record{tag, data}); err != nil {
			return err
		}
	}
}

func (t Tag) allows(size uint64) bool {
	switch t {
	case TagRevision, TagLease:
		return size == 16
	case TagDatabase, TagPut, TagDelete:
		return size <= MaxRecordSize
	default:
		return t.optional() && size <= MaxRecordSize
	}
}

// optional tags are left for later releases, for what a restore can do without.
func (t Tag) optional() bool { return 'a' <= t && t <= 'z' }

// Changes is a run of whole revisions on its way into an object.
type Changes struct {
	First, Last int64
	UnixMilli   int64
	// Leases has the TTL of each lease that a put names. It is zero until known.
	Leases map[int64]int64
	// Authors has one for each revision, or is empty.
	Authors []member.Author
	encoded []byte
	// lastAt is where the changes of Last begin.
	lastAt int
}

// Add appends an event that was seen at the given time.
func (c *Changes) Add(event *mvccpb.Event, unixMilli int64) error {
	kv := event.Kv
	if kv.ModRevision != c.Last {
		if c.First == 0 {
			c.First, c.Leases = kv.ModRevision, map[int64]int64{}
		}
		c.Last, c.UnixMilli = kv.ModRevision, max(c.UnixMilli, unixMilli)
		c.encoded = numbers(TagRevision, c.Last, c.UnixMilli).Append(c.encoded)
		c.lastAt = len(c.encoded)
	}
	if event.Type == mvccpb.Event_DELETE {
		c.encoded = Record{TagDelete, kv.Key}.Append(c.encoded)
		return nil
	}
	if kv.Lease != 0 {
		c.Leases[kv.Lease] = 0
	}
	stored, err := proto.Marshal(kv)
	c.encoded = Record{TagPut, stored}.Append(c.encoded)
	return err
}

// Proof is that of the last revision.
func (c *Changes) Proof(token member.Token) Proof {
	return ProofOf(token, c.Last, c.encoded[c.lastAt:])
}

// Each passes on the records of the revisions and their changes.
func (c *Changes) Each(visit func(Record) error) error {
	return ReadRecords(bytes.NewReader(c.encoded), visit)
}

// Size is how much memory the changes take.
func (c *Changes) Size() int { return len(c.encoded) }

// Object names the changes as a piece of log.
func (c *Changes) Object() Object {
	return Object{Kind: KindLog, First: c.First, Last: c.Last, UnixMilli: c.UnixMilli}
}

// Write encodes the leases whose TTL is known, the authors, and then the changes.
func (c *Changes) Write(to io.Writer) error {
	var leases []byte
	for id, ttl := range c.Leases {
		if ttl > 0 {
			leases = numbers(TagLease, id, ttl).Append(leases)
		}
	}
	if _, err := to.Write(appendAuthors(leases, c.First, c.Authors)); err != nil {
		return err
	}
	_, err := to.Write(c.encoded)
	return err
}
