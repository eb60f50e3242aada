package member

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"strconv"
	"time"
)

const (
	// MinGracePeriod is enough for the default drain delays.
	MinGracePeriod = 5 * time.Minute
	// A grace period allows for maxMembers that take restartTime each, beyond their drain delay. It does not
	// go by the cluster's own size, so that scaling changes no pod.
	maxMembers  = 7
	restartTime = 40 * time.Second
)

// defaultQuota is etcd's.
const defaultQuota = 2 << 30

// Digest identifies a template.
type Digest string

// Template is everything in a spec that takes a restart to change.
// New fields must be omitted when empty, so that an upgrade of Quorate changes no digest.
type Template struct {
	Version    string            `json:"version"`
	Flags      map[string]string `json:"flags,omitempty"`
	QuotaBytes int64             `json:"quotaBytes,omitempty"`
	ClientTLS  bool              `json:"clientTLS"`
	// AlsoPlain has the gate take clients without TLS too, and the member advertise http.
	AlsoPlain bool `json:"alsoPlain,omitempty" needs:"Bridged"`
	// SimpleTokens are those of etcd that outlive a change of other users.
	SimpleTokens bool `json:"simpleTokens,omitempty" needs:"SimpleTokens"`
	// SplitListeners gives gRPC and HTTP a listener each, behind the gate's one port.
	SplitListeners bool `json:"splitListeners,omitempty" needs:"Split"`
	// DrainDelay is how long load balancers need to notice that the member is unready.
	DrainDelay time.Duration `json:"drainDelay,omitempty"`
	// TolerateSlowness has a slow member say so, and do nothing about it.
	TolerateSlowness bool `json:"tolerateSlowness,omitempty" needs:"Paced"`
	// PrefixMetrics is how many of the largest prefixes get metrics.
	PrefixMetrics int `json:"prefixMetrics,omitempty" needs:"Inquiries"`
	// RestartedAt changes the digest and nothing else.
	RestartedAt string `json:"restartedAt,omitempty"`
	// KeepHistory is how long old revisions are kept. Zero leaves compaction to the clients.
	KeepHistory time.Duration `json:"keepHistory,omitempty"`
	Backup      *Backup       `json:"backup,omitempty"`
	// Adoption is set while there may be old members.
	Adoption *Adoption `json:"adoption,omitempty"`
}

// Digest is equal for equal templates.
func (t Template) Digest() Digest { return digestOf(t) }

func digestOf[T Template | Auth | Following](value T) Digest {
	encoded, _ := json.Marshal(value) //nolint:errchkjson // Strings, numbers and booleans always encode.
	sum := sha256.Sum256(encoded)
	return Digest(hex.EncodeToString(sum[:5]))
}

// SetFlags are the flags that have a value.
func (t Template) SetFlags() map[string]string {
	flags := maps.Clone(t.Flags)
	maps.DeleteFunc(flags, func(_, value string) bool { return value == "" })
	return flags
}

// Compacts reports whether etcd compacts its history by itself.
func (t Template) Compacts() bool {
	if retention := t.Flags["auto-compaction-retention"]; retention != "" {
		return retention != "0"
	}
	return t.KeepHistory > 0
}

// OnlyTLS reports whether every client must come with TLS. Until then members advertise http.
func (t Template) OnlyTLS() bool { return t.ClientTLS && !t.AlsoPlain }

// TLSFor reports whether a user is given https endpoints. One with no password has only its certificate to show.
func (t Template) TLSFor(user User) bool {
	return t.OnlyTLS() || t.ClientTLS && !user.Password && user.Name != Root
}

// Quota is the size at which the database refuses writes.
func (t Template) Quota() int64 { return cmp.Or(t.QuotaBytes, defaultQuota) }

// GracePeriod is how long a member may wait for its turn after SIGTERM.
func (t Template) GracePeriod() time.Duration {
	return max(MinGracePeriod, maxMembers*(t.DrainDelay+restartTime))
}

// ElectionTimeout is raft's election timeout under this template.
func (t Template) ElectionTimeout() time.Duration {
	if ms, err := strconv.Atoi(t.Flags["election-timeout"]); err == nil && ms > 0 {
		return time.Duration(ms) * time.Millisecond
	}
	return time.Second
}
