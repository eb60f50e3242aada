package etcdproc

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

const (
	maxLine   = 64 << 10
	maxDetail = 400
)

// MemoryFault is the detail of an exit in which etcd touched a part of its database that the kernel could not read.
const MemoryFault = "fatal error: fault"

// causes is tried in order on etcd's last words. Faults of the machine come first: they can look like damage.
var causes = []struct {
	fault   member.Fault
	pattern *regexp.Regexp
}{
	{member.DiskFull, regexp.MustCompile(`no space left on device|disk quota exceeded`)},
	{member.PortInUse, regexp.MustCompile(`address already in use`)},
	{member.Crashed, regexp.MustCompile(`permission denied|too many open files|cannot allocate memory|read-only file system|already locked|` +
		`input/output error|stale (NFS )?file handle|transport endpoint is not connected|no such device|connection timed out`)},
	{member.Rejected, regexp.MustCompile(`^flag provided but not defined|^invalid (boolean )?value|^bad flag syntax|^failed to verify flags|unrecognized level|unknown log level`)},
	{member.NewerData, regexp.MustCompile(`invalid downgrade; server version is lower|version "3\.\d+\.0" is not supported`)},
	{member.RolledBack, regexp.MustCompile(`tocommit\(\d+\) is out of range|has already been bootstrapped`)},
	{member.Corrupt, regexp.MustCompile(`crc mismatch|invalid database|checksum error|file size too small|failed to get all reachable pages|` +
		`Page expected to be|invalid freelist page|invalid page type|page \d+ already freed|failed to recover v3 backend|failed to find database snapshot|` +
		`failed to read WAL|failed to repair WAL|wal: (file not found|snapshot|max entry size|slice bounds|conflicting)|found data inconsistency`)},
}

var (
	news      = [][]byte{[]byte("raft.node: "), []byte("switched to configuration"), []byte("ready to serve client"), []byte("alarm raised")}
	removal   = regexp.MustCompile(`the member has been permanently removed from the cluster`)
	lastWords = regexp.MustCompile(`^(panic: |fatal error: |flag provided|invalid (boolean )?value|bad flag)`)
	alarming  = regexp.MustCompile(`^\{"level":"(fatal|panic|dpanic)"|"msg":"failed to verify flags"`)
)

// logReader passes etcd's output on in whole lines, and keeps its first fatal complaint.
type logReader struct {
	out    io.Writer
	onNews func()
	// closed is signalled when a stopping etcd has closed its storage.
	closed chan struct{}
	// noSpaceAt is when etcd last had no room for a snapshot, which it survives.
	noSpaceAt atomic.Pointer[time.Time]

	partial   []byte
	complaint string
	removed   bool
}

func (l *logReader) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		l.partial = append(l.partial, line...)
		if bytes.HasSuffix(line, []byte("\n")) || len(l.partial) > maxLine {
			l.read(l.partial)
			l.partial = l.partial[:0]
		}
	}
	return len(data), nil
}

func (l *logReader) read(line []byte) {
	// After a bad flag etcd prints its whole usage, which would bury the complaint.
	if classify(l.complaint) != member.Rejected {
		_, _ = l.out.Write(line) // A log that cannot be written must not stop etcd.
	}
	switch {
	case l.complaint != "":
	case lastWords.Match(line):
		l.complaint = strings.TrimSpace(string(line))
	case alarming.Match(line):
		var entry struct{ Msg, Error string }
		_ = json.Unmarshal(line, &entry)
		l.complaint = strings.TrimSuffix(entry.Msg+": "+entry.Error, ": ")
	case bytes.Contains(line, []byte(`"msg":"failed to save incoming database snapshot"`)) && classify(string(line)) == member.DiskFull:
		l.noSpaceAt.Store(new(time.Now()))
	case removal.Match(line):
		l.removed = true
	case bytes.Contains(line, []byte(`"msg":"stopping serving peer traffic"`)):
		select {
		case l.closed <- struct{}{}:
		default:
		}
	}
	for _, phrase := range news {
		if bytes.Contains(line, phrase) {
			l.onNews()
		}
	}
}

func (l *logReader) explain(status string) lifecycle.Exit {
	if len(l.partial) > 0 {
		l.read(l.partial)
	}
	if l.complaint == "" {
		return lifecycle.Exit{Removed: l.removed, Fault: member.Crashed, Detail: "etcd ended with " + status}
	}
	detail := l.complaint
	if len(detail) > maxDetail {
		detail = strings.ToValidUTF8(detail[:maxDetail], "") + "…"
	}
	return lifecycle.Exit{Removed: l.removed, Fault: classify(l.complaint), Detail: detail}
}

func classify(complaint string) member.Fault {
	if complaint == "" {
		return ""
	}
	for _, cause := range causes {
		if cause.pattern.MatchString(complaint) {
			return cause.fault
		}
	}
	return member.Crashed
}
