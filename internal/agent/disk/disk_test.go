package disk

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/sys/durable"
)

const wal = "etcd/member/wal/0000000000000000-0000000000000000.wal"

func open(t *testing.T, dir string) *Disk {
	t.Helper()
	d, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func write(t *testing.T, dir, name string, data []byte) {
	t.Helper()
	if err := durable.WriteFile(filepath.Join(dir, name), data); err != nil {
		t.Fatal(err)
	}
}

func released(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/state-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// used is the directory of a member that has run.
func used(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, stateFile, released(t))
	write(t, dir, wal, []byte("entries"))
	write(t, dir, "etcd/member/snap/db", []byte("keys"))
	return dir
}

func TestFormat1OpensWhole(t *testing.T) {
	again, err := json.Marshal(open(t, used(t)).State())
	var want, got map[string]any
	if err = errors.Join(err, json.Unmarshal(released(t), &want), json.Unmarshal(again, &got)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEmptyDiskKeepsItsID(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	first, second := open(t, dir).State(), open(t, dir).State()
	if first.Disk == "" || first.Disk != second.Disk || first.Disk == open(t, t.TempDir()).State().Disk {
		t.Errorf("disk IDs %q and %q", first.Disk, second.Disk)
	}
}

func TestSpentGrantDoesNotOutliveItsWAL(t *testing.T) {
	dir := used(t)
	before := open(t, dir).State()
	if err := os.Remove(filepath.Join(dir, wal)); err != nil {
		t.Fatal(err)
	}
	if after := open(t, dir).State(); after.Grant != nil || after.Disk == before.Disk || after.ID != 0 {
		t.Errorf("the state is %+v", after)
	}
	if kept, _ := filepath.Glob(filepath.Join(dir, "set-aside/*/etcd/member/snap/db")); len(kept) != 1 {
		t.Errorf("the database that was left is not set aside: %v", kept)
	}
}

func TestDataWithNoUsableStateIsKeptAndNeverStarted(t *testing.T) {
	for _, state := range []string{"", "{", "{}", `{"format":1,"disk":"d"}`, string(make([]byte, MaxStateSize+1))} {
		dir := used(t)
		write(t, dir, stateFile, []byte(state))
		if d := open(t, dir); d.State().Damage == nil || d.State().Damage.Fault != member.Corrupt || !HasData(dir) {
			t.Errorf("a state of %d bytes gives %+v", len(state), d.State())
		}
	}
}

func TestLaterFormatIsRefusedUntouched(t *testing.T) {
	dir, later := used(t), `{"format":3,"disk":{"new":"shape"}}`
	write(t, dir, stateFile, []byte(later))
	_, err := Open(dir)
	if stored, _ := os.ReadFile(filepath.Join(dir, stateFile)); !errors.Is(err, ErrNewerFormat) || string(stored) != later {
		t.Errorf("error %v, and the file is now %s", err, stored)
	}
}

func FuzzParseState(f *testing.F) {
	f.Add(released(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		state, err := ParseState(data)
		if err != nil {
			return
		}
		encoded, err := json.Marshal(state)
		if err != nil {
			return // A time zone that JSON can read and not write.
		}
		if again, err := ParseState(encoded); err != nil || again.Disk != state.Disk || again.ID != state.ID || again.Spent != state.Spent {
			t.Errorf("%+v came back as %+v, %v", state, again, err)
		}
	})
}

func TestEveryVotersDataIsKeptAndOnlyTheLastLearners(t *testing.T) {
	dir := t.TempDir()
	d := open(t, dir)
	for _, life := range []string{"voter 1", "learner 1", "voter 2", "learner 2", "learner 3"} {
		write(t, dir, wal, []byte(life))
		d.Put(lifecycle.Stored{ID: 7, Members: member.Peers{{ID: 7, Learner: strings.HasPrefix(life, "learner")}}})
		if err := d.SetAside(); err != nil {
			t.Fatal(err)
		}
	}
	var kept []string
	paths, _ := filepath.Glob(filepath.Join(dir, setAsideDir, "*", wal))
	for _, path := range paths {
		life, _ := os.ReadFile(path)
		kept = append(kept, string(life))
	}
	if slices.Sort(kept); !slices.Equal(kept, []string{"learner 3", "voter 1", "voter 2"}) {
		t.Errorf("kept %q", kept)
	}
}
