package campaign

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	callers     = 4
	registers   = 6
	callTimeout = 1500 * time.Millisecond
	callPause   = 60 * time.Millisecond
	// Keys under ledgerPrefix are written once each, and must all be there in the end.
	ledgerPrefix   = "/campaign/ledger/"
	registerPrefix = "/campaign/register/"
)

// clients read and write a few registers, and write down what they saw.
type clients struct {
	client  *clientv3.Client
	began   time.Time
	cancel  context.CancelFunc
	running sync.WaitGroup
	// calling is held for writing by an audit, whose history must have no call in flight.
	calling sync.RWMutex

	mu      sync.Mutex
	history []call
	// ledger has the revision at which each key was acknowledged.
	ledger               map[string]int64
	clusterID            uint64
	stray                string
	acknowledged, failed int
}

func startClients(client *clientv3.Client, seed uint64) *clients {
	ctx, cancel := context.WithCancel(context.Background())
	c := &clients{client: client, began: time.Now(), cancel: cancel, ledger: map[string]int64{}}
	for caller := range callers {
		random := rand.New(rand.NewPCG(seed, uint64(caller+1)))
		c.running.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				c.call(caller, random, fmt.Sprintf("%d-%d", caller, n))
				time.Sleep(callPause)
			}
		})
	}
	return c
}

func (c *clients) call(caller int, random *rand.Rand, unique string) {
	c.calling.RLock()
	defer c.calling.RUnlock()
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	made := call{caller: caller, key: fmt.Sprint(registerPrefix, random.IntN(registers)), sent: time.Since(c.began)}
	op := clientv3.OpGet(made.key)
	kind := random.IntN(5)
	if kind == 0 {
		made.key = ledgerPrefix + unique
	}
	if made.writes = kind <= 2; made.writes {
		made.value = unique
		op = clientv3.OpPut(made.key, unique)
	}
	response, err := c.client.Do(ctx, op)
	made.answered, made.known = time.Since(c.began), err == nil

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err != nil:
		c.failed++
	case kind == 0:
		c.ledger[made.key] = c.heard(response.Put().Header)
	case made.writes:
		c.heard(response.Put().Header)
	default:
		c.heard(response.Get().Header)
		for _, kv := range response.Get().Kvs {
			made.value = string(kv.Value)
		}
	}
	if kind != 0 {
		c.history = append(c.history, made)
	}
}

// heard notes who answered, and returns the revision.
func (c *clients) heard(header *pb.ResponseHeader) int64 {
	if c.acknowledged++; c.clusterID == 0 {
		c.clusterID = header.GetClusterId()
	}
	if header.GetClusterId() != c.clusterID {
		c.stray = fmt.Sprintf("the member %x of the cluster %x answered, after %x", header.GetMemberId(), header.GetClusterId(), c.clusterID)
	}
	return header.GetRevision()
}

func (c *clients) stop() {
	c.cancel()
	c.running.Wait()
}

// audit checks all that the clients have seen so far.
func (c *clients) audit(ctx context.Context, result *Result, patience time.Duration) {
	c.calling.Lock()
	defer c.calling.Unlock()
	result.Acknowledged, result.Failed = c.acknowledged, c.failed
	for promise, detail := range map[Promise]string{OneCluster: c.stray, Linearizable: checkHistory(c.history), NoLostWrite: c.checkLedger(ctx, patience)} {
		if detail != "" && result.Violations[promise] == "" {
			result.Violations[promise] = detail
		}
	}
}

func (c *clients) checkLedger(ctx context.Context, patience time.Duration) string {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// Calls take the endpoints in turn, so several reads reach every member.
	for range 7 {
		stored, err := c.client.Get(ctx, ledgerPrefix, clientv3.WithPrefix(), clientv3.WithKeysOnly())
		if err != nil || len(c.ledger) == 0 {
			return fmt.Sprintf("the %d acknowledged keys cannot be checked: %v", len(c.ledger), err)
		}
		kept := 0
		for _, kv := range stored.Kvs {
			if c.ledger[string(kv.Key)] == kv.ModRevision {
				kept++
			}
		}
		if kept < len(c.ledger) {
			return fmt.Sprintf("the member %x lacks %d of %d acknowledged keys", stored.Header.GetMemberId(), len(c.ledger)-kept, len(c.ledger))
		}
	}
	return ""
}

// AcrossSites runs the campaign's clients through switchovers, each of which begins a cluster with another ID. finish
// stops them, and returns what they have found.
func AcrossSites(client *clientv3.Client, seed uint64) (finish func(context.Context, time.Duration) Result) {
	c := startClients(client, seed)
	return func(ctx context.Context, patience time.Duration) Result {
		c.stop()
		result := Result{Violations: map[Promise]string{}}
		c.stray = ""
		c.audit(ctx, &result, patience)
		return result
	}
}
