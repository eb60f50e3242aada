// Package load sends probe traffic through a cluster and checks what became of it: every acknowledged
// write must be stored and must reach a watch, and a lease must stay alive.
package load

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

const (
	// KeyPrefix holds every key that probe traffic writes, each run's under a name of its own.
	KeyPrefix = "/quorate-drill/"
	// requestTimeout is the deadline of each request.
	requestTimeout = 5 * time.Second
	leaseSeconds   = 10
	// maxWrites bounds the memory of a run that is never finished.
	maxWrites = 5_000_000
)

// Options shapes the traffic.
type Options struct {
	// Writers is the number of concurrent writers.
	Writers int
	// Pause is each writer's rest between two requests.
	Pause time.Duration
	// ValueSize is the least size of a value, in bytes. History fills the quota, so only LargeWrites have it.
	ValueSize, LargeWrites int
	// Login stands in for root's files, off Kubernetes, where Quorate does not know the password.
	Login pki.Source
}

// Dial returns a client with etcd's default settings, as most applications have. TLS may be nil.
func Dial(endpoints []string, config *tls.Config) (*clientv3.Client, error) {
	return dial(clientv3.Config{Endpoints: endpoints, TLS: config})
}

// DialWith is Dial with whichever of a certificate and a password an application's files hold.
func DialWith(endpoints []string, files pki.Source) (_ *clientv3.Client, err error) {
	username, _ := files.Read(pki.Username)
	password, _ := files.Read(pki.PasswordFile)
	config := clientv3.Config{Endpoints: endpoints, Username: string(username), Password: string(password), DialTimeout: 2 * requestTimeout}
	if strings.HasPrefix(endpoints[0], "https:") {
		if config.TLS, err = pki.ClientTLS(files); err != nil {
			return nil, err
		}
	}
	return dial(config)
}

func dial(config clientv3.Config) (*clientv3.Client, error) {
	config.Logger = zap.NewNop()
	client, err := clientv3.New(config)
	if err != nil {
		return nil, fmt.Errorf("connect to etcd: %w", err)
	}
	return client, nil
}

// Run is traffic in progress.
type Run struct {
	client  *clientv3.Client
	prefix  string
	lease   clientv3.LeaseID
	started time.Time
	// begun counts the writes so far.
	begun       atomic.Int64
	largeWrites int

	stopWriters, stopStreams context.CancelFunc
	writing, streaming       sync.WaitGroup
	writers                  []*writer
	watcher                  *watcher
}

// Start returns once the traffic flows. The caller must call Finish.
func Start(ctx context.Context, client *clientv3.Client, options Options) (*Run, error) {
	run := &Run{client: client, prefix: KeyPrefix + string(member.Random[member.RunID]()) + "/", started: time.Now(), largeWrites: options.LargeWrites}
	setup, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	lease, err := client.Grant(setup, leaseSeconds)
	if err != nil {
		return nil, fmt.Errorf("start probe traffic: %w", err)
	}
	run.lease = lease.ID
	first, err := client.Put(setup, run.prefix+"lease", "", clientv3.WithLease(lease.ID))
	if err != nil {
		return nil, fmt.Errorf("start probe traffic: %w", err)
	}
	// The traffic outlives ctx, so that Finish can still check and clean up after an interrupt.
	streams, stopStreams := context.WithCancel(context.WithoutCancel(ctx))
	renewals, err := client.KeepAlive(streams, lease.ID)
	if err != nil {
		stopStreams()
		return nil, fmt.Errorf("keep a lease alive: %w", err)
	}
	run.stopStreams = stopStreams
	run.streaming.Go(func() {
		for range renewals { //nolint:revive // The channel only has to be drained.
		}
	})
	run.watcher = newWatcher()
	run.streaming.Go(func() {
		run.watcher.follow(client.Watch(streams, run.prefix, clientv3.WithPrefix(), clientv3.WithRev(first.Header.Revision+1)))
	})
	writes, stopWriters := context.WithCancel(streams)
	run.stopWriters = stopWriters
	for i := range options.Writers {
		w := &writer{key: fmt.Sprintf("%swriter-%d", run.prefix, i), limit: maxWrites / options.Writers}
		run.writers = append(run.writers, w)
		run.writing.Go(func() { w.write(writes, run, options) })
	}
	return run, nil
}

// Finish stops the traffic, checks it, and removes its keys.
func (r *Run) Finish(ctx context.Context) (Result, error) {
	r.stopWriters()
	r.writing.Wait()
	duration := time.Since(r.started)
	ctx, cancel := context.WithTimeout(ctx, 6*requestTimeout)
	defer cancel()
	result, err := r.check(ctx)
	result.Duration, result.Large = duration, min(result.Requests, r.largeWrites)
	r.stopStreams()
	r.streaming.Wait()
	if _, removeErr := r.client.Delete(ctx, r.prefix, clientv3.WithPrefix()); removeErr != nil {
		err = errors.Join(err, fmt.Errorf("remove the keys under %s: %w", r.prefix, removeErr))
	}
	_, _ = r.client.Revoke(ctx, r.lease) // It expires by itself otherwise.
	return result, err
}
