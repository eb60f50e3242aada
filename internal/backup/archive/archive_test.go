package archive

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"filippo.io/age"

	"quorate.dev/quorate/internal/core/member"
)

func seal(t testing.TB, key, content string, recipients ...age.Recipient) []byte {
	t.Helper()
	var stored bytes.Buffer
	err := Seal(&stored, key, recipients, func(to io.Writer) error {
		_, err := io.WriteString(to, content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return stored.Bytes()
}

func unseal(stored []byte, key string, identities ...age.Identity) (string, error) {
	var content strings.Builder
	err := Unseal(bytes.NewReader(stored), key, identities, func(from io.Reader) error {
		_, err := io.Copy(&content, io.LimitReader(from, 1<<20))
		return err
	})
	return content.String(), err
}

func identity(t *testing.T) *age.X25519Identity {
	t.Helper()
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestEveryTruncationAndAlterationIsRefused(t *testing.T) {
	key := identity(t)
	for name, recipients := range map[string][]age.Recipient{"plain": nil, "encrypted": {key.Recipient()}} {
		stored := seal(t, "a", "some content", recipients...)
		if got, err := unseal(stored, "a", key); err != nil || got != "some content" {
			t.Fatalf("%s: got %q, %v", name, got, err)
		}
		if _, err := unseal(stored, "b", key); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s, under another name: %v", name, err)
		}
		for i := range stored {
			altered := bytes.Clone(stored)
			altered[i] ^= 1
			for how, damaged := range map[string][]byte{"cut": stored[:i], "altered": altered} {
				if _, err := unseal(damaged, "a", key); !errors.Is(err, ErrDamaged) {
					t.Errorf("%s, %s at %d: %v", name, how, i, err)
				}
			}
		}
	}
}

func TestWrongKeyIsToldFromDamage(t *testing.T) {
	stored := seal(t, "a", "a secret value", identity(t).Recipient())
	for _, identities := range [][]age.Identity{nil, {identity(t)}} {
		if _, err := unseal(stored, "a", identities...); !errors.Is(err, ErrWrongKey) {
			t.Errorf("with %d keys: %v", len(identities), err)
		}
	}
	if err := Unseal(bytes.NewReader(stored), "a", nil, nil); err != nil {
		t.Errorf("a checksum needs no key: %v", err)
	}
}

func TestNewerFormatIsNamed(t *testing.T) {
	if _, err := unseal([]byte("quorate-backup 2 zstd\n"+strings.Repeat("x", 100)), "a"); !errors.Is(err, ErrNewerFormat) {
		t.Fatal(err)
	}
}

func TestOversizedRecordIsRefusedUnread(t *testing.T) {
	header := Record{Tag: TagPut, Data: make([]byte, MaxRecordSize+1)}.appendHeader(nil)
	if err := ReadRecords(bytes.NewReader(header), nil); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "134217729 bytes") {
		t.Fatal(err)
	}
}

func TestEpochsAndClustersHaveDirectoriesOfTheirOwn(t *testing.T) {
	first, other := HistoryOf("a", member.Epoch{}), HistoryOf("b", member.Epoch{})
	next := HistoryOf("c", member.Epoch{Number: 1, Lineage: first.Lineage})
	if first.Lineage == other.Lineage || next.Lineage != first.Lineage || next.Dir() == first.Dir() {
		t.Fatal(first, other, next)
	}
}

func FuzzUnseal(f *testing.F) {
	good := seal(f, "a", "content")
	f.Add(good)
	f.Add([]byte("quorate-backup 1 zstd+age\nage-encryption.org/v1\n"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if got, err := unseal(stored, "a"); err == nil && got != "content" {
			t.Fatalf("accepted %q", got)
		}
	})
}

func FuzzReadRecords(f *testing.F) {
	f.Add(Record{TagDelete, []byte("key")}.Append(numbers(TagRevision, 7, 1000).Append(nil)))
	f.Fuzz(func(t *testing.T, content []byte) {
		size := 0
		_ = ReadRecords(bytes.NewReader(content), func(record Record) error {
			if record.Tag == TagRevision || record.Tag == TagLease {
				record.Numbers()
			}
			size += len(record.Append(nil))
			return nil
		})
		if size > len(content) {
			t.Fatalf("%d bytes gave %d of records", len(content), size)
		}
	})
}

func FuzzParseKey(f *testing.F) {
	history := HistoryOf("token", member.Epoch{Number: 3})
	for _, object := range []Object{{}, {Kind: KindSnapshot, First: 9, Last: 9, UnixMilli: 1e12}, {Kind: KindLog, First: 2, Last: 9, UnixMilli: 1e12 + 1}} {
		if gotHistory, got, ok := ParseKey(history.Key(object)); !ok || gotHistory != history || got != object {
			f.Fatalf("%s: %v %v", history.Key(object), gotHistory, got)
		}
		f.Add(history.Key(object))
	}
	f.Fuzz(func(t *testing.T, key string) {
		if history, object, ok := ParseKey(key); ok && (history.Key(object) != key || object.First > object.Last) {
			t.Fatalf("%q is read as %v", key, object)
		}
	})
}

func FuzzParseHead(f *testing.F) {
	f.Add([]byte(`{"began":"2026-01-01T00:00:00Z","hash":{"revision":3,"compacted":-1,"value":7}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		from := bytes.NewReader(content)
		if _, _ = ParseNote[Head](from); len(content)-from.Len() > MaxHeadSize {
			t.Fatal("read past the limit")
		}
	})
}
