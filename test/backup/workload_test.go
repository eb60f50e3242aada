package backup

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/pkg/v3/traceutil"
	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.uber.org/zap"

	"quorate.dev/quorate/internal/backup/worker"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

// workload makes random changes, and remembers what the cluster itself held at every revision.
type workload struct {
	t      *testing.T
	c      *local.Cluster
	client *clientv3.Client
	random *rand.Rand
	leases []clientv3.LeaseID
	// history is by revision, up to last.
	history map[int64]string
	last    int64
}

func newWorkload(t *testing.T, c *local.Cluster, seed uint64) *workload {
	t.Logf("seed %d", seed)
	return &workload{t: t, c: c, client: c.Client(), random: rand.New(rand.NewPCG(seed, 0)), history: map[int64]string{}}
}

func (w *workload) key() string {
	return fmt.Sprintf("/%c/%d\xff", 'a'+w.random.IntN(3), w.random.IntN(6))
}

// step ignores errors: what a change did is read back, so one that a crash broke off needs no special care.
func (w *workload) step() {
	ctx, cancel := context.WithTimeout(w.t.Context(), 2*time.Second)
	defer cancel()
	value := fmt.Sprint(w.random.Uint64())[:w.random.IntN(8)]
	switch choice := w.random.IntN(20); {
	case choice < 7:
		_, _ = w.client.Put(ctx, w.key(), value)
	case choice < 11:
		_, _ = w.client.Txn(ctx).If(clientv3.Compare(clientv3.Version(w.key()), ">", 0)).
			Then(clientv3.OpPut("/t/1", value), clientv3.OpDelete(w.key()), clientv3.OpPut("/t/2", value)).Else(clientv3.OpPut(w.key(), value)).Commit()
	case choice < 13:
		_, _ = w.client.Delete(ctx, w.key()[:3], clientv3.WithPrefix())
	case choice < 15 || len(w.leases) == 0:
		if granted, err := w.client.Grant(ctx, 600); err == nil {
			w.leases = append(w.leases, granted.ID)
		}
	case choice < 19:
		_, _ = w.client.Put(ctx, w.key(), value, clientv3.WithLease(w.leases[w.random.IntN(len(w.leases))]))
	default:
		_, _ = w.client.Revoke(ctx, w.leases[0])
		w.leases = w.leases[1:]
	}
	w.observe()
}

func (w *workload) observe() {
	for now := read(w.c, w.t, w.client).revision; w.last < now; {
		w.last++
		w.history[w.last] = read(w.c, w.t, w.client, clientv3.WithRev(w.last)).keys
	}
}

func (w *workload) run(steps int) {
	for range steps {
		w.step()
	}
}

// during makes changes for as long as a command runs.
func (w *workload) during(pace time.Duration, args ...string) {
	done := make(chan error, 1)
	go func() { done <- w.c.Command(w.c.Context(), args...).Run() }()
	for {
		w.step()
		select {
		case err := <-done:
			check(w.t, err)
			return
		case <-time.After(pace):
		}
	}
}

// compact goes up to what is in the store. Going further may leave a gap, which is another test's subject.
func (w *workload) compact() {
	must(w.client.Compact(w.c.Context(), awaitBackup(w.c, 2).Backup.Revision))(w.t)
}

// exported rebuilds a revision, and reads it with etcd's own storage engine.
func exported(t testing.TB, from member.Place, revision int64) contents {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	defer os.Remove(path)
	must(worker.Export(t.Context(), member.Task{Restore: member.Restore{From: from, To: member.Point{Revision: revision}}}, path))(t)
	database := backend.NewDefaultBackend(zap.NewNop(), path)
	defer database.Close()
	store := mvcc.NewStore(zap.NewNop(), database, &lease.FakeLessor{}, mvcc.StoreConfig{})
	defer store.Close()
	txn := store.Read(mvcc.ConcurrentReadTxMode, traceutil.TODO())
	defer txn.End()
	all := must(txn.Range(t.Context(), []byte{0}, []byte{}, mvcc.RangeOptions{}))(t)
	return contents{all.Rev, describe(all.KVs)}
}
