package backup

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/backup/worker"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

func describeEntries(entries ...*member.Entry) string {
	var kvs []*mvccpb.KeyValue
	for _, e := range entries {
		if e != nil {
			kvs = append(kvs, &mvccpb.KeyValue{Key: []byte(e.Key), Value: e.Value, CreateRevision: e.Created, ModRevision: e.Modified, Version: e.Version, Lease: e.Lease})
		}
	}
	return describe(kvs)
}

// ask does what a verb does with --from, and spares the start of a program for each revision.
func (d directory) ask(t testing.TB, kind member.TaskKind, since, at int64) member.TaskResult {
	t.Helper()
	state := worker.Perform(t.Context(), job.Job{Scratch: t.TempDir(), Task: member.Task{
		Kind: kind, Restore: member.Restore{From: member.Place{URL: d.url()}, To: member.Point{Revision: at}},
		Inquiry: &member.Inquiry{Span: member.Span{Key: "/", Prefix: true}, Since: member.Point{Revision: since}, Limit: 5000, Values: true},
	}})
	if state.Error != "" {
		t.Fatalf("%s at revision %d: %s", kind, at, state.Error)
	}
	return state.TaskResult
}

// differing compares two descriptions by value and lease, and describes both sides of the keys that differ.
func differing(before, after string) (was, is string) {
	only := func(one, other string) (lines string) {
		essence := func(line string) string {
			return line[:strings.Index(line, " create ")] + line[strings.Index(line, " lease "):]
		}
		for line := range strings.Lines(one) {
			if !slices.ContainsFunc(slices.Collect(strings.Lines(other)), func(o string) bool { return essence(o) == essence(line) }) {
				lines += line
			}
		}
		return lines
	}
	return only(before, after), only(after, before)
}

func TestThePastIsWhatEtcdHeld(t *testing.T) {
	t.Parallel()
	store := newStore(t)
	c := local.Up(t, "replicas: 1\n"+store.spec())
	awaitBackup(c, 1)
	w := newWorkload(t, c, 19)
	w.run(60)
	w.compact()
	w.during(0, "backup", "now")
	w.run(40)
	awaitBackup(c, w.last)
	left := w.last - 20
	c.Run("restore", "--revision", fmt.Sprint(left), "--confirm", "main")
	w.last = read(c, t, w.client).revision - 1
	awaitBackup(c, w.last+1)
	w.run(40)
	awaitBackup(c, w.last)
	w.compact()
	compacted := w.last
	w.run(40)
	usageAgrees(t, c, w, compacted)

	changes := result(c, t, "history", "--prefix", "/", "--limit", "5000").Changes
	revisions := slices.Sorted(maps.Keys(w.history))
	told := slices.Compact(slices.Collect(func(yield func(int64) bool) {
		for _, change := range changes {
			if yield(change.Revision); change.Kind == member.ChangeEpoch && change.Left != left {
				t.Errorf("the restore to revision %d is told as %+v", left, change)
			}
		}
	}))
	if !slices.Equal(told, revisions[1:]) {
		t.Errorf("the history has the revisions %v, and etcd had %v", told, revisions[1:])
	}
	windowsAgree(t, c, changes)
	c.Stop()
	aLargeSpanIsRefused(t, store)
	for _, revision := range revisions {
		var got string
		for _, entry := range store.ask(t, member.TaskGet, 0, revision).Entries {
			got += describeEntries(&entry)
		}
		if got != w.history[revision] {
			t.Fatalf("at revision %d, get has:\n%s\nand etcd had:\n%s", revision, got, w.history[revision])
		}
		other, was, is := revisions[w.random.IntN(len(revisions))], "", ""
		for _, difference := range store.ask(t, member.TaskDiff, other, revision).Differences {
			was, is = was+describeEntries(difference.Before), is+describeEntries(difference.After)
		}
		if wantWas, wantIs := differing(w.history[other], w.history[revision]); was != wantWas || is != wantIs {
			t.Fatalf("from revision %d to %d, diff has:\n%s\n%s\nand etcd had:\n%s\n%s", other, revision, was, is, wantWas, wantIs)
		}
	}
	local.Says(t, c.Run("get", "--prefix", "/", "--from", string(store), "--limit", "1"), `\xff`, "For the next, add --after")
}

// windowsAgree takes a part of the history by revisions and by times, and the whole of it page by page.
func windowsAgree(t *testing.T, c *local.Cluster, all []member.KeyChange) {
	history := func(flags ...string) member.TaskResult {
		return result(c, t, append([]string{"history", "--prefix", "/", "--limit", "5000"}, flags...)...)
	}
	expect := func(what string, got []member.KeyChange, outside func(member.KeyChange) bool) {
		if want := slices.DeleteFunc(slices.Clone(all), outside); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s, history has %d changes, and not those %d", what, len(got), len(want))
		}
	}
	from, to := all[len(all)/4], all[len(all)*3/4]
	expect("by revisions", history("--since", fmt.Sprint(from.Revision), "--revision", fmt.Sprint(to.Revision)).Changes,
		func(change member.KeyChange) bool {
			return change.Revision < from.Revision || change.Revision > to.Revision
		})
	expect("by times", history("--since", from.Time.Format(time.RFC3339Nano), "--time", to.Time.Format(time.RFC3339Nano)).Changes,
		func(change member.KeyChange) bool { return change.Time.Before(from.Time) || change.Time.After(to.Time) })
	page := history("--limit", "70")
	paged := page.Changes
	for page.More {
		page = history("--limit", "70", "--revision", fmt.Sprint(paged[0].Revision-1))
		paged = append(page.Changes, paged...)
	}
	expect("page by page", paged, func(member.KeyChange) bool { return false })
}

func aLargeSpanIsRefused(t *testing.T, store directory) {
	from := must(repo.Open(t.Context(), member.Place{URL: store.url()}, nil))(t)
	defer from.Close()
	excerpts := must(rebuild.NewExcerpts(t.TempDir(), 200))(t)
	defer excerpts.Close()
	_, _, err := excerpts.At(t.Context(), rebuild.Request{From: from, Catalog: must(from.Load(t.Context()))(t).Catalog}, member.Span{Prefix: true})
	if !errors.Is(err, rebuild.ErrTooManyKeys) {
		t.Errorf("with memory for one key: %v", err)
	}
}

// usageAgrees compares with a scan of what etcd has: the keys at the compaction, every change since, and the keys now.
func usageAgrees(t *testing.T, c *local.Cluster, w *workload, compacted int64) {
	want := map[member.Key]member.Amounts{}
	add := func(kvs []*mvccpb.KeyValue, change func(*member.Amounts, *mvccpb.KeyValue, int64)) {
		for _, kv := range kvs {
			for _, prefix := range []member.Key{"", member.Key(kv.Key[:3])} {
				amounts := want[prefix]
				change(&amounts, kv, int64(len(kv.Key)+len(kv.Value)))
				want[prefix] = amounts
			}
		}
	}
	add(must(w.client.Get(c.Context(), "/", clientv3.WithPrefix(), clientv3.WithRev(compacted)))(t).Kvs, func(a *member.Amounts, _ *mvccpb.KeyValue, size int64) { a.HistoryBytes += size })
	// etcd keeps the deletions of the revision at which it has compacted.
	for watch, seen := w.client.Watch(c.Context(), "/", clientv3.WithPrefix(), clientv3.WithRev(compacted)), int64(0); seen < w.last; {
		for _, event := range (<-watch).Events {
			if seen = event.Kv.ModRevision; seen > compacted || event.Type == mvccpb.Event_DELETE {
				add([]*mvccpb.KeyValue{event.Kv}, func(a *member.Amounts, _ *mvccpb.KeyValue, size int64) {
					a.HistoryBytes, a.Writes = a.HistoryBytes+size, a.Writes+min(1, seen-compacted)
				})
			}
		}
	}
	add(must(w.client.Get(c.Context(), "/", clientv3.WithPrefix()))(t).Kvs, func(a *member.Amounts, kv *mvccpb.KeyValue, size int64) {
		if a.Keys, a.LiveBytes, a.HistoryBytes = a.Keys+1, a.LiveBytes+size, a.HistoryBytes-size; kv.Lease != 0 {
			a.LeasedKeys++
		}
	})
	tree := result(c, t, "usage").Usage.Tree
	got := map[member.Key]member.Amounts{"": tree.Amounts}
	for _, child := range tree.Children {
		got[child.Prefix] = child.Amounts
	}
	if !maps.Equal(got, want) {
		t.Errorf("usage has %+v, and a scan %+v", got, want)
	}
}
