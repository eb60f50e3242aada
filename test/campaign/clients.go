package campaign

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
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
	// largeEvery is how many writes to the ledger there are for each large one.
	largeEvery = 200
	// Keys under ledgerPrefix are written once each, and must all be there in the end.
	ledgerPrefix   = Prefix + "ledger/"
	registerPrefix = Prefix + "register/"
)

// LargestValue leaves room for the key within etcd's limit of 1.5 MiB.
const LargestValue = 1535 << 10

// Prefix is that of every key which the clients write.
const Prefix = "/campaign/"

// clients read and write a few registers, and write down what they saw.
type clients struct {
	client  *clientv3.Client
	began   time.Time
	largest int
	cancel  context.CancelFunc
	running sync.WaitGroup
	// calling is held for writing during a pause, so that no call is in flight.
	calling sync.RWMutex

	mu      sync.Mutex
	history []call
	ledger  ledger
	// epoch counts the rewinds. Each has registers of its own.
	epoch     int
	rewinding *rewinding
	// audited has the revision of each audit since the last rewind. An inspection has restored each.
	audited              []int64
	clusterID            uint64
	stray                string
	acknowledged, failed int
}

// startClients returns once the ledger has a key, since a trial may end before the clients have written one.
// If none comes, the audit says so.
func startClients(ctx context.Context, client *clientv3.Client, options Options) *clients {
	ctx, cancel := context.WithCancel(ctx)
	c := &clients{client: client, began: time.Now(), largest: options.LargestValue, cancel: cancel, ledger: ledger{}}
	for caller := range callers {
		random := rand.New(rand.NewPCG(options.Seed, uint64(caller+1)))
		c.running.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				c.call(caller, random, fmt.Sprintf("%d-%d", caller, n))
				time.Sleep(callPause)
			}
		})
	}
	_ = Soon(ctx, c.hasKey)
	return c
}

func (c *clients) hasKey(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.ledger) == 0 {
		return errors.New("no key has been acknowledged")
	}
	return nil
}

func (c *clients) call(caller int, random *rand.Rand, unique string) {
	c.calling.RLock()
	defer c.calling.RUnlock()
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	made := call{caller: caller, key: fmt.Sprint(registerPrefix, c.epoch, "/", random.IntN(registers)), sent: time.Since(c.began)}
	op := clientv3.OpGet(made.key)
	kind := random.IntN(5)
	if kind == 0 {
		made.key = ledgerPrefix + unique
	}
	if made.writes = kind <= 2; made.writes {
		made.value = unique
		op = clientv3.OpPut(made.key, unique)
	}
	if kind == 0 && c.largest > 0 && random.IntN(largeEvery) == 0 {
		op = clientv3.OpPut(made.key, strings.Repeat("v", c.largest>>random.IntN(3)))
	}
	response, err := c.client.Do(ctx, op)
	made.answered, made.known = time.Since(c.began), err == nil

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err != nil:
		c.failed++
	case kind == 0:
		c.ledger[made.key] = c.heard(response.Put().Header, made)
	case made.writes:
		c.heard(response.Put().Header, made)
	default:
		c.heard(response.Get().Header, made)
		for _, kv := range response.Get().Kvs {
			made.value = string(kv.Value)
		}
	}
	if kind != 0 && (c.rewinding == nil || c.rewinding.Keeps == Everything) {
		c.history = append(c.history, made)
	}
}

// heard notes who answered.
func (c *clients) heard(header *pb.ResponseHeader, made call) receipt {
	from := header.GetClusterId()
	if c.acknowledged++; c.clusterID == 0 {
		c.clusterID = from
	}
	if r := c.rewinding; r != nil && r.began[from] == 0 {
		r.began[from], c.clusterID = made.answered, from
	}
	// A call that was sent before an epoch first answered may yet be answered by the one before.
	if from != c.clusterID && (c.rewinding == nil || made.sent > c.rewinding.began[c.clusterID]) {
		c.stray = fmt.Sprintf("the member %x of the cluster %x answered, after %x", header.GetMemberId(), from, c.clusterID)
	}
	return receipt{cluster: from, revision: header.GetRevision()}
}

func (c *clients) pause()  { c.calling.Lock() }
func (c *clients) resume() { c.calling.Unlock() }

// expectRewind returns the revision to go back to, which is that of an audit.
func (c *clients) expectRewind(random *rand.Rand, rewind Rewind) int64 {
	c.pause()
	defer c.resume()
	revision := c.audited[len(c.audited)-1]
	if rewind.Keeps == UpToThen {
		revision = pick(random, c.audited)
	}
	c.rewinding = &rewinding{Rewind: rewind, revision: revision, began: map[uint64]time.Duration{c.clusterID: 1}}
	return revision
}

func (c *clients) stop() {
	c.cancel()
	c.running.Wait()
}

// audit checks all that the clients have seen so far. They must be paused or stopped.
func (c *clients) audit(ctx context.Context, result *Result, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	result.Acknowledged, result.Failed = c.acknowledged, c.failed
	found := map[Promise]string{OneCluster: c.stray, Linearizable: checkHistory(c.history)}
	if c.rewinding != nil {
		c.clusterID, found[GoesBack] = c.ledger.rewind(ctx, c.client, *c.rewinding)
		c.epoch, c.rewinding, c.history, c.audited = c.epoch+1, nil, nil, nil
	}
	revision, lost := c.ledger.check(ctx, c.client)
	found[NoLostWrite], c.audited = lost, append(c.audited, revision)
	for promise, detail := range found {
		if detail != "" && result.Violations[promise] == "" {
			result.Violations[promise] = detail
		}
	}
}

// AcrossSites runs the campaign's clients through switchovers, each of which begins a cluster with another ID. finish
// stops them, and returns what they have found.
func AcrossSites(client *clientv3.Client, seed uint64) (finish func(context.Context, time.Duration) Result) {
	c := startClients(context.Background(), client, Options{Seed: seed})
	return func(ctx context.Context, patience time.Duration) Result {
		c.stop()
		result := Result{Violations: map[Promise]string{}}
		c.stray = ""
		c.audit(ctx, &result, patience)
		return result
	}
}
