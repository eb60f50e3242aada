package worker

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/pkg/v3/traceutil"
	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.uber.org/zap"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
)

// golden is a copy of testdata/v1, which a real cluster wrote: a plain epoch, and then an encrypted one.
type golden struct {
	t   *testing.T
	dir string
	member.Place
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newGolden(t *testing.T) golden {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	return golden{t, dir, member.Place{URL: "file://" + dir, SecretDir: "testdata/secrets"}}
}

func firstEpoch(t *testing.T) golden {
	g := newGolden(t)
	check(t, os.RemoveAll(g.path("epoch-1-*")))
	return g
}

func (g golden) path(pattern string) string {
	found, _ := filepath.Glob(filepath.Join(g.dir, "cluster-*", pattern))
	if len(found) != 1 {
		g.t.Fatalf("%s matches %v", pattern, found)
	}
	return found[0]
}

func (g golden) perform(task member.Task) member.TaskState {
	task.Restore.From, task.Template.Version = g.Place, "3.7.4"
	config := member.Config{Name: "seed", Address: member.Address{Host: "localhost", Port: member.DefaultPort}}
	return Perform(g.t.Context(), job.Job{Task: task, Config: config, Scratch: g.t.TempDir()})
}

func (g golden) stage(to member.Point) member.TaskState {
	return g.perform(member.Task{Kind: member.TaskStage, Restore: member.Restore{To: to}})
}

// dump reads a database with etcd's own storage engine.
func dump(t *testing.T, path string) string {
	database := backend.NewDefaultBackend(zap.NewNop(), path)
	defer database.Close()
	store := mvcc.NewStore(zap.NewNop(), database, &lease.FakeLessor{}, mvcc.StoreConfig{})
	defer store.Close()
	txn := store.Read(mvcc.ConcurrentReadTxMode, traceutil.TODO())
	defer txn.End()
	all, err := txn.Range(t.Context(), []byte{0}, []byte{}, mvcc.RangeOptions{})
	check(t, err)
	text := fmt.Sprintf("revision %d:", all.Rev)
	for _, kv := range all.KVs {
		text += fmt.Sprintf(" %s=%s create %d mod %d version %d lease %x;", kv.Key, kv.Value, kv.CreateRevision, kv.ModRevision, kv.Version, kv.Lease)
	}
	return text + "\n"
}

func TestFormatOneIsStillRestored(t *testing.T) {
	g := newGolden(t)
	expected, err := os.ReadFile("testdata/v1.txt")
	check(t, err)
	_, revisions, _ := strings.Cut(string(expected), "\n")
	for want := range strings.Lines(revisions) {
		var revision int64
		_, err := fmt.Sscanf(want, "revision %d:", &revision)
		check(t, err)
		path := filepath.Join(t.TempDir(), "db")
		_, err = Export(t.Context(), member.Task{Restore: member.Restore{From: g.Place, To: member.Point{Revision: revision}}}, path)
		check(t, err)
		if got := dump(t, path); got != want {
			t.Errorf("got  %swant %s", got, want)
		}
	}
	for revision, want := range map[int64]int64{0: 1000000010, 9: 9, 8: 0} {
		if state := g.perform(member.Task{Kind: member.TaskVerify, All: true, Restore: member.Restore{To: member.Point{Revision: revision}}}); state.Error != "" || state.Hashed != want {
			t.Errorf("verifying revision %d: %+v", revision, state)
		}
	}
}

func TestALeaseFromTheLogKeepsItsTTL(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	_, err := Export(t.Context(), member.Task{Restore: member.Restore{From: newGolden(t).Place, To: member.Point{Revision: 4}}}, path)
	check(t, err)
	database := backend.NewDefaultBackend(zap.NewNop(), path)
	defer database.Close()
	tx := database.BatchTx()
	tx.LockOutsideApply()
	defer tx.Unlock()
	if leases := schema.MustUnsafeGetAllLeases(tx); len(leases) != 1 || leases[0].TTL != 900 {
		t.Errorf("the leases are %v", leases)
	}
}

func TestATimeIsFoundInsideAPieceOfLog(t *testing.T) {
	g := firstEpoch(t)
	seventh := time.Date(2026, 12, 25, 8, 40, 24, 514e6, time.UTC)
	for at, want := range map[time.Time]int64{seventh: 7, seventh.Add(-time.Millisecond): 6, seventh.Add(time.Second): 7, seventh.Add(time.Hour): 9} {
		if state := g.stage(member.Point{Time: at}); state.Error != "" || state.Point.Revision != want || state.FirstRevision != 9+rebuild.RevisionBump {
			t.Errorf("at %s: %+v, want revision %d", at, state, want)
		}
	}
}

func TestAnUnusableObjectIsNamedAndTheLastGoodPointOffered(t *testing.T) {
	harms := map[string]func(path string) error{
		"missing":   os.Remove,
		"truncated": func(path string) error { return os.Truncate(path, 60) },
		"altered": func(path string) error {
			data, _ := os.ReadFile(path)
			data[len(data)/2] ^= 0x10
			return os.WriteFile(path, data, 0o600)
		},
	}
	for pattern, lastGood := range map[string]int64{"log/*06-*07-*": 5, "log/*08-*08-*": 7, "log/*09-*09-*": 8, "snapshots/*05-*": 9, "head": 9} {
		for harm, do := range harms {
			g := firstEpoch(t)
			path := g.path("*/" + pattern)
			check(t, do(path))
			name, state := strings.TrimPrefix(path, g.dir+"/"), g.stage(member.Point{})
			if harm == "missing" && pattern == "head" { // A crash before the first head looks the same, and costs nothing.
				name = ""
			} else if harm == "missing" && lastGood < 8 { // Nothing records when a piece in the middle was written.
				name = name[:strings.Index(name, "/log/")+len("/log/")+20]
			}
			if name != "" && (!strings.Contains(state.Error, name) || !strings.HasSuffix(state.Error, fmt.Sprint("--revision ", lastGood)) || state.Token != "") {
				t.Errorf("%s %s: %+v", harm, pattern, state)
			}
			if offered := g.stage(member.Point{Revision: lastGood}); offered.Error != "" {
				t.Errorf("%s %s: the point on offer is refused: %s", harm, pattern, offered.Error)
			}
		}
	}
}

func TestAWrongKeyIsRefused(t *testing.T) {
	g := newGolden(t)
	other, err := age.GenerateX25519Identity()
	check(t, err)
	g.SecretDir = t.TempDir()
	check(t, os.WriteFile(filepath.Join(g.SecretDir, "age.key"), []byte(other.String()), 0o600))
	refusal := g.stage(member.Point{}).Error
	for _, want := range []string{filepath.Base(g.path("epoch-1-*/snapshots/*")), "no key in age.key opens it", "--revision 9"} {
		if !strings.Contains(refusal, want) {
			t.Errorf("%q is missing from: %s", want, refusal)
		}
	}
}

func TestAVerificationFindsAnotherHash(t *testing.T) {
	g := firstEpoch(t)
	place, err := repo.Open(t.Context(), g.Place, nil)
	check(t, err)
	found, err := place.Load(t.Context())
	check(t, err)
	shelf := found.Catalog[0]
	shelf.Head.Hash.Value++
	check(t, repo.WriteNote(t.Context(), place, shelf.History, archive.Object{}, shelf.Head))
	if state := g.perform(member.Task{Kind: member.TaskVerify}); !strings.Contains(state.Error, "differ from the live cluster's") {
		t.Errorf("%+v", state)
	}
}

func TestARecoveryTakesTheNewerOfDiskAndBackup(t *testing.T) {
	for _, test := range []struct {
		onDisk, want int64
		lose, source string
	}{{7, 9, "", "/snapshots/"}, {9, 9, "", "the disk"}, {6, 7, "*/log/*08-*08-*", "/snapshots/"}, {8, 8, "*/log/*08-*08-*", "the disk"}} {
		g, disk := firstEpoch(t), filepath.Join(t.TempDir(), "db")
		_, err := Export(t.Context(), member.Task{Restore: member.Restore{From: g.Place, To: member.Point{Revision: test.onDisk}}}, disk)
		check(t, err)
		locked, err := bolt.Open(disk, 0o600, nil) // As by an etcd that runs.
		check(t, err)
		if test.lose != "" {
			check(t, os.Remove(g.path(test.lose)))
		}
		task := member.Task{Kind: member.TaskStage, Token: "old", Template: member.Template{Version: "3.7.4"}, Restore: member.Restore{Recover: true, From: g.Place}}
		state := Perform(t.Context(), job.Job{Task: task, Database: disk, Scratch: t.TempDir(), Config: member.Config{Name: "seed", Address: member.Address{Host: "localhost", Port: 2379}}})
		if state.Error != "" || state.Point.Revision != test.want || !strings.Contains(state.Source, test.source) || !state.Epoch.Ended("old") {
			t.Errorf("%+v: %+v", test, state)
		}
		check(t, locked.Close())
	}
}

func TestAPlainFileIsChecked(t *testing.T) {
	g, path := newGolden(t), filepath.Join(t.TempDir(), "plain.db")
	_, err := Export(t.Context(), member.Task{Restore: member.Restore{From: g.Place, To: member.Point{Revision: 7}}}, path)
	check(t, err)
	g.URL = "file://" + path
	if state := g.stage(member.Point{}); state.Error != "" || state.Keys != 5 {
		t.Errorf("%+v", state)
	}
	data, err := os.ReadFile(path)
	check(t, err)
	for _, bad := range [][]byte{data[:len(data)/2&^4095], bytes.Replace(data, []byte("/leased"), []byte("/leaked"), 1), []byte("not a snapshot")} {
		check(t, os.WriteFile(path, bad, 0o600))
		if refusal := g.stage(member.Point{}).Error; !strings.Contains(refusal, "plain.db is refused: "+archive.ErrDamaged.Error()) {
			t.Errorf("%d bytes: %s", len(bad), refusal)
		}
	}
	check(t, os.WriteFile(path, data[:len(data)-32], 0o600))
	if refusal := g.stage(member.Point{}).Error; !strings.Contains(refusal, "bare database at revision 7") {
		t.Errorf("with no checksum: %s", refusal)
	}
}
