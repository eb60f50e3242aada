package etcdlink

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/release"
)

const (
	// settingsLimit bounds the reading of one old member's settings, and settingsLast how long they are reused.
	settingsLimit = 20 * time.Second
	settingsLast  = 10 * time.Minute
	// A reading in which a call was lost is made again.
	settingsTries, settingsPause = 4, 2 * time.Second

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
	for tries := 1; ; tries++ {
		reading := settingsReading{link: l}
		settings := reading.all(ctx)
		if settings.Partial = settings.Partial || reading.lost; !reading.lost || tries == settingsTries {
			return settings
		}
		select {
		case <-time.After(settingsPause):
		case <-ctx.Done():
			return settings
		}
	}
}

// settingsReading is one attempt. A call that gets no answer would pass for a limit that is not raised, and so is noted.
type settingsReading struct {
	link *Link
	lost bool
}

// note passes over other failures, which last: a port that serves only gRPC hangs up on HTTP, for example.
func (r *settingsReading) note(err error) {
	failed, isNetwork := errors.AsType[*net.OpError](err)
	r.lost = r.lost || isNetwork && failed.Op == "dial" || errors.Is(err, context.DeadlineExceeded) ||
		status.Code(err) == codes.Unavailable || status.Code(err) == codes.DeadlineExceeded
}

func (r *settingsReading) all(ctx context.Context) *member.OldSettings {
	ctx, cancel := context.WithTimeout(ctx, settingsLimit)
	defer cancel()
	var vars struct {
		Cmdline []string `json:"cmdline"`
	}
	page, err := r.link.get(ctx, "/debug/vars")
	if r.note(err); err == nil {
		_ = json.Unmarshal(page, &vars) // What cannot be read makes the result partial.
	}
	all := release.ParseArguments(vars.Cmdline)
	settings := &member.OldSettings{
		Flags: map[string]string{}, Plaintext: strings.HasPrefix(r.link.base, "http:"),
		Partial: all["listen-peer-urls"] == "" || all["config-file"] != "",
	}
	settable := release.Settable()
	for name, value := range all {
		if _, owned := release.Owned(name); !owned && all["config-file"] == "" && slices.Contains(settable, name) {
			settings.Flags[name] = value
		}
	}
	metrics, err := r.link.Metrics(ctx)
	if r.note(err); err == nil {
		settings.QuotaBytes = int64(metrics.Sum("etcd_server_quota_backend_bytes", nil))
	}
	for name, measure := range map[string]func(context.Context) int{"max-txn-ops": r.maxTxnOps, "max-request-bytes": r.maxRequestBytes} {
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
func (r *settingsReading) maxTxnOps(ctx context.Context) int {
	fits := func(count int) bool {
		_, err := r.link.KV.Txn(ctx, &pb.TxnRequest{Compare: slices.Repeat([]*pb.Compare{{}}, count)})
		r.note(err)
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
func (r *settingsReading) maxRequestBytes(ctx context.Context) int {
	for size := usualRequestBytes + grpcOverhead; size <= mostRequestBytes; size *= 2 {
		_, err := r.link.KV.Range(ctx, &pb.RangeRequest{RangeEnd: make([]byte, size)})
		if r.note(err); is(err, rpctypes.ErrEmptyKey) {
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
