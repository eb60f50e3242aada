package campaign

import (
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// receipt says who acknowledged a write, and at which revision.
type receipt struct {
	cluster  uint64
	revision int64
}

// ledger has the keys that were written once each, and must all be there.
type ledger map[string]receipt

// rewinding is a Rewind that is under way. A command that is run again may begin more than one epoch.
type rewinding struct {
	Rewind
	revision int64
	// began has when each cluster first answered.
	began map[uint64]time.Duration
}

func readLedger(ctx context.Context, client *clientv3.Client) (*clientv3.GetResponse, error) {
	return client.Get(ctx, ledgerPrefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
}

// check returns the cluster's revision, and says what is missing.
func (l ledger) check(ctx context.Context, client *clientv3.Client) (revision int64, lost string) {
	// Calls take the endpoints in turn, so several reads reach every member.
	for range 7 {
		stored, err := readLedger(ctx, client)
		if err != nil || len(l) == 0 {
			return 0, fmt.Sprintf("the %d acknowledged keys cannot be checked: %v", len(l), err)
		}
		kept := 0
		for _, kv := range stored.Kvs {
			if l[string(kv.Key)].revision == kv.ModRevision {
				kept++
			}
		}
		if revision = stored.Header.GetRevision(); kept < len(l) {
			return revision, fmt.Sprintf("the member %x lacks %d of %d acknowledged keys", stored.Header.GetMemberId(), len(l)-kept, len(l))
		}
	}
	return revision, ""
}

// rewind drops the writes that a rewind was allowed to lose. It returns the cluster that serves now, and says what
// is there that should not be.
func (l ledger) rewind(ctx context.Context, client *clientv3.Client, r rewinding) (cluster uint64, wrong string) {
	stored, err := readLedger(ctx, client)
	if err != nil {
		return 0, err.Error()
	}
	cluster = stored.Header.GetClusterId()
	ended := func(written receipt) bool {
		return r.Keeps != Everything && (r.InPlace || written.cluster != cluster) && written.revision > r.revision
	}
	for _, kv := range stored.Kvs {
		if r.Keeps == UpToThen && ended(l[string(kv.Key)]) {
			wrong = fmt.Sprintf("%s is of revision %d, and is there after a restore to %d", kv.Key, kv.ModRevision, r.revision)
		}
	}
	for key, written := range l {
		if ended(written) {
			delete(l, key)
		}
	}
	return cluster, wrong
}
