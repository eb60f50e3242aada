package etcdlink

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/release"
)

const (
	// settingsLimit bounds the reading of one old member's settings, and settingsLast how long they are reused.
	settingsLimit = 20 * time.Second
	settingsLast  = 10 * time.Minute

	usualTxnOps, mostTxnOps             = 128, 1 << 17
	usualRequestBytes, mostRequestBytes = 1536 << 10, 64 << 20
	// grpcOverhead is what etcd adds to max-request-bytes for gRPC's own limit.
	grpcOverhead = 512 << 10
)

var overLimit = regexp.MustCompile(`received message larger than max \(\d+ vs\. (\d+)\)`)

// settingsCache lets a check go on while the settings are read.
type settingsCache struct {
	mu      sync.Mutex
	known   *member.OldSettings
	askedAt time.Time
}

func (l *Link) cachedSettings(ctx context.Context) *member.OldSettings {
	c := &l.settings
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.askedAt.IsZero() {
		c.known = &member.OldSettings{Pending: true}
	}
	if time.Since(c.askedAt) > settingsLast {
		c.askedAt = time.Now()
		go func() {
			read := l.Settings(context.WithoutCancel(ctx))
			c.mu.Lock()
			defer c.mu.Unlock()
			c.known = read
		}()
	}
	return c.known
}

// forgetSettings is for a member that does not answer, and may come back with others.
func (l *Link) forgetSettings() {
	l.settings.mu.Lock()
	defer l.settings.mu.Unlock()
	l.settings.askedAt = time.Time{}
}

// Settings finds out how an old member was started. etcd shows its command line and its quota. Two limits that
// may come from its environment are measured, with requests that read nothing.
func (l *Link) Settings(ctx context.Context) *member.OldSettings {
	ctx, cancel := context.WithTimeout(ctx, settingsLimit)
	defer cancel()
	var vars struct {
		Cmdline []string `json:"cmdline"`
	}
	if page, err := l.get(ctx, "/debug/vars"); err == nil {
		_ = json.Unmarshal(page, &vars) // What cannot be read makes the result partial.
	}
	all := release.ParseArguments(vars.Cmdline)
	settings := &member.OldSettings{
		Flags: map[string]string{}, Plaintext: strings.HasPrefix(l.base, "http:"),
		Partial: all["listen-peer-urls"] == "" || all["config-file"] != "",
	}
	settable := release.Settable()
	for name, value := range all {
		if _, owned := release.Owned(name); !owned && all["config-file"] == "" && slices.Contains(settable, name) {
			settings.Flags[name] = value
		}
	}
	if metrics, err := l.Metrics(ctx); err == nil {
		settings.QuotaBytes = int64(metrics.Sum("etcd_server_quota_backend_bytes", nil))
	}
	for name, measure := range map[string]func(context.Context) int{"max-txn-ops": l.maxTxnOps, "max-request-bytes": l.maxRequestBytes} {
		if settings.Flags[name] != "" {
			continue
		}
		if limit := measure(ctx); limit > 0 {
			settings.Flags[name] = strconv.Itoa(limit)
		}
	}
	return settings
}

// maxTxnOps is zero unless it is raised. etcd counts the operations first, and then refuses one with no key.
func (l *Link) maxTxnOps(ctx context.Context) int {
	fits := func(count int) bool {
		_, err := l.KV.Txn(ctx, &pb.TxnRequest{Compare: slices.Repeat([]*pb.Compare{{}}, count)})
		return is(err, rpctypes.ErrEmptyKey)
	}
	if !fits(usualTxnOps + 1) {
		return 0
	}
	low, high := usualTxnOps+1, mostTxnOps+1
	for high-low > 1 {
		if middle := (low + high) / 2; fits(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// maxRequestBytes is zero unless it is raised. gRPC names its limit when it refuses a message.
func (l *Link) maxRequestBytes(ctx context.Context) int {
	for size := usualRequestBytes + grpcOverhead; size <= mostRequestBytes; size *= 2 {
		_, err := l.KV.Range(ctx, &pb.RangeRequest{RangeEnd: make([]byte, size)})
		if is(err, rpctypes.ErrEmptyKey) {
			continue
		}
		if err != nil {
			if match := overLimit.FindStringSubmatch(err.Error()); match != nil {
				if limit, _ := strconv.Atoi(match[1]); limit-grpcOverhead > usualRequestBytes {
					return limit - grpcOverhead
				}
			}
		}
		return 0
	}
	return mostRequestBytes
}
