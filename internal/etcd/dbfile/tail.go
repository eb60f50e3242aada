package dbfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// The kinds of record in a WAL.
const (
	entryRecord    = 2
	checksumRecord = 4
	snapshotRecord = 5
)

// LogEntry is an entry of raft's log. Request is borrowed, and empty for a change of members.
type LogEntry struct {
	Index   uint64
	Request []byte
	// Replaced is set where a snapshot from the leader has taken the place of the log up to Index.
	Replaced bool
}

// Tail follows the WAL of a running etcd. etcd's own reader stops for good at the first end that it meets.
type Tail struct {
	dir    string
	file   *os.File
	offset int64
	// sum covers all that has been read, and last and term are those of the last entry.
	sum        uint32
	last, term uint64
}

// WALOf returns the directory of the WAL that goes with a database.
func WALOf(database string) string { return filepath.Join(database, "..", "..", "wal") }

// segments are named by their number and their first index, and so come in order.
func segments(dir string) ([]string, error) {
	names, err := fs.Glob(os.DirFS(dir), "*.wal")
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s holds no WAL", dir)
	}
	return names, err
}

// TailFrom begins with the file that has an index, or else with the oldest.
func TailFrom(dir string, index uint64) (*Tail, error) {
	names, err := segments(dir)
	if err != nil {
		return nil, err
	}
	later := slices.IndexFunc(names, func(name string) bool {
		var number, first uint64
		_, _ = fmt.Sscanf(name, "%016x-%016x.wal", &number, &first)
		return first > index
	})
	if later < 0 {
		later = len(names)
	}
	t := &Tail{dir: dir}
	return t, t.open(names[max(0, later-1)])
}

// TailRecent begins with the file before the newest, so that it has at least 64 MB to read where there is as much.
func TailRecent(dir string) (*Tail, error) {
	names, err := segments(dir)
	if err != nil {
		return nil, err
	}
	t := &Tail{dir: dir}
	return t, t.open(names[max(0, len(names)-2)])
}

func (t *Tail) open(name string) (err error) {
	t.Close()
	t.offset = 0
	t.file, err = os.Open(filepath.Join(t.dir, name))
	return err
}

// Reached reports whether the log that has been read is one of a term's leader or a later one, and has an index.
// If that index is committed, every entry up to it is then there, and is final.
func (t *Tail) Reached(index, term uint64) bool { return t.last >= index && t.term >= term }

// Close lets go of the file.
func (t *Tail) Close() { _ = t.file.Close() }

// Read passes on the entries that have been written since it last returned, for as long as visit wants more.
func (t *Tail) Read(visit func(LogEntry) (more bool)) error {
	for {
		// A file is complete once there is a later one, so that is looked for first.
		names, err := segments(t.dir)
		if err != nil {
			return err
		}
		next := slices.IndexFunc(names, func(name string) bool { return name > filepath.Base(t.file.Name()) })
		if more, err := t.readFile(visit); err != nil || !more || next < 0 {
			return err
		}
		if err := t.open(names[next]); err != nil {
			return err
		}
	}
}

// readFile stops before a record that is not whole yet.
func (t *Tail) readFile(visit func(LogEntry) bool) (more bool, _ error) {
	from, table := bufio.NewReaderSize(io.NewSectionReader(t.file, t.offset, math.MaxInt64-t.offset), 64<<10), crc32.MakeTable(crc32.Castagnoli)
	var framed bytes.Buffer
	for {
		length, err := from.Peek(8)
		if err == nil {
			framed.Reset() // It grows with what is there, and not with what the length claims.
			_, err = io.CopyN(&framed, from, int64(8+(binary.LittleEndian.Uint64(length)&(1<<56-1)+7)&^7))
		}
		if errors.Is(err, io.EOF) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		var record message
		data, _ := frame(framed.Bytes())
		parsed := record.parse(data) == nil
		kind, sum, content := record[1].number, uint32(record[2].number), record[3].bytes
		if !parsed || kind == 0 || kind != checksumRecord && sum != crc32.Update(t.sum, table, content) {
			return true, nil
		}
		t.sum, t.offset = sum, t.offset+int64(framed.Len())
		if entry, is := t.entryOf(kind, content); is && !visit(entry) {
			return false, nil
		}
	}
}

func (t *Tail) entryOf(kind uint64, content []byte) (_ LogEntry, is bool) {
	var m message
	switch {
	case m.parse(content) != nil:
	case kind == entryRecord:
		if t.term, t.last = m[2].number, m[3].number; m[1].number != 0 {
			return LogEntry{Index: t.last}, true
		}
		return LogEntry{Index: t.last, Request: m[4].bytes}, true
	case kind == snapshotRecord && (m[1].number > t.last || m[2].number > t.term): // The member's own snapshots trail its log.
		t.last, t.term = m[1].number, m[2].number
		return LogEntry{Index: t.last, Replaced: true}, true
	}
	return LogEntry{}, false
}
