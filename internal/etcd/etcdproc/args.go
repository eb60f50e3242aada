package etcdproc

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/release"
	"quorate.dev/quorate/internal/wire/pki"
)

// etcd's private listeners are sockets in its working directory. etcd insists on the form host:port.
const (
	ClientSocket  = "client:0"
	HTTPSocket    = "http:0"
	MetricsSocket = "metrics:0"
)

// Launch is all that decides one start of etcd.
type Launch struct {
	Config   member.Config
	Template member.Template
	// DataDir is etcd's own directory.
	DataDir string
	// Grant is set for a disk that has no WAL yet. Its members include this one.
	Grant *member.Grant
	// PlainPeer takes raft traffic with no TLS, from the members of a cluster that is being adopted.
	PlainPeer bool
}

func (l Launch) peerURL(address member.Address) string {
	if l.PlainPeer {
		return member.PlainURL(address.PeerURL())
	}
	return address.PeerURL()
}

// Splits reports whether HTTP has a listener of its own. A release that is only a stop on the way to the spec's
// may be unfit for that.
func Splits(template member.Template) bool {
	version, err := release.ParseVersion(template.Version)
	return template.SplitListeners && err == nil && release.CheckSplit(template.Flags, version) == nil
}

// progressEvery moves a quiet watch on, if its client has asked for that, well before compaction passes it.
// etcd's own ten minutes are longer than kube-apiserver keeps history.
func progressEvery(template member.Template) time.Duration {
	const usual, shortest = 5 * time.Second, 100 * time.Millisecond
	return max(shortest, min(usual, cmp.Or(template.KeepHistory/4, usual)))
}

// Args returns etcd's arguments. etcd must run in Config.RunDir.
func Args(l Launch) ([]string, error) {
	version, err := release.ParseVersion(l.Template.Version)
	if err != nil {
		return nil, err
	}
	// What a release lacks is left out: the spec's own has it, and this one is a stop on the way.
	own, _ := release.Translate(l.Template.SetFlags(), version)
	flags, _ := release.Translate(map[string]string{"watch-progress-notify-interval": progressEvery(l.Template).String()}, version)
	if Splits(l.Template) { // The shared listener lets a client ping as often as it likes.
		flags["listen-client-http-urls"], flags["grpc-keepalive-min-time"] = "unixs://"+HTTPSocket, "1ms"
	}
	maps.Copy(flags, own)
	if _, set := own["auto-compaction-retention"]; !set && l.Template.KeepHistory > 0 {
		flags["auto-compaction-mode"], flags["auto-compaction-retention"] = "periodic", l.Template.KeepHistory.String()
	}
	maps.Copy(flags, l.addressFlags())
	maps.Copy(flags, l.trustFlags(version))
	maps.Copy(flags, l.bootstrapFlags())
	if l.Template.QuotaBytes > 0 {
		flags["quota-backend-bytes"] = strconv.FormatInt(l.Template.QuotaBytes, 10)
	}
	var args []string
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		args = append(args, "--"+name+"="+flags[name])
	}
	return args, nil
}

func (l Launch) addressFlags() map[string]string {
	host, scheme := l.Config.ListenHost, "unix"
	if host == "" {
		host = "0.0.0.0" // Go binds both families for the unspecified address.
	}
	if l.Template.ClientTLS {
		scheme = "unixs"
	}
	return map[string]string{
		"name":                        string(l.Config.Name),
		"data-dir":                    l.DataDir,
		"listen-client-urls":          scheme + "://" + ClientSocket,
		"listen-metrics-urls":         "unix://" + MetricsSocket,
		"listen-peer-urls":            l.peerURL(member.Address{Host: host, Port: l.Config.Address.Port}),
		"advertise-client-urls":       l.Config.Address.ClientURL(l.Template.OnlyTLS()),
		"initial-advertise-peer-urls": l.peerURL(l.Config.Address),
	}
}

func (l Launch) trustFlags(version release.Version) map[string]string {
	// Relative paths keep a comma or an equals sign in the user's directory out of --auth-token.
	dir, err := filepath.Rel(l.Config.RunDir, l.Config.CertDir)
	if err != nil {
		dir = l.Config.CertDir
	}
	file := func(name string) string { return filepath.Join(dir, name) }
	flags := map[string]string{
		"peer-cert-file":        file(pki.PeerCert),
		"peer-key-file":         file(pki.PeerKey),
		"peer-client-cert-file": file(pki.DialCert),
		"peer-client-key-file":  file(pki.DialKey),
		"peer-trusted-ca-file":  file(pki.PeerCACert),
		"peer-client-cert-auth": "true",
		// Unlike etcd's simple tokens, these outlive a restart.
		"auth-token": "jwt,sign-method=ES256,priv-key=" + file(pki.TokenKey),
	}
	if l.Template.SimpleTokens {
		flags["auth-token"] = "simple"
	}
	// The peer CA is the check on peers. etcd's check of their source address cannot pass behind a Service.
	if version.Minor == 5 {
		flags["experimental-peer-skip-client-san-verification"] = "true"
	} else {
		flags["peer-skip-client-san-verification"] = "true"
	}
	if l.Template.ClientTLS {
		flags["cert-file"] = file(pki.ServerCert)
		flags["key-file"] = file(pki.ServerKey)
		flags["trusted-ca-file"] = file(pki.ClientCACert)
		flags["client-cert-auth"] = "true"
	}
	return flags
}

func (l Launch) bootstrapFlags() map[string]string {
	if l.Grant == nil {
		// etcd ignores these while it has a WAL. Should that vanish, it exits for want of a peer to join.
		return map[string]string{
			"initial-cluster":       string(l.Config.Name) + "=" + l.peerURL(l.Config.Address),
			"initial-cluster-state": "existing",
		}
	}
	var cluster []string
	for _, peer := range l.Grant.Members {
		name := string(peer.Name)
		switch {
		case peer.PeerURL == l.Config.Address.PeerURL():
			name = string(l.Config.Name)
		case l.Grant.Learner != 0: // An adopted member's name may be anything, and a join needs none.
			name = peer.ID.String()
		}
		for _, url := range peer.URLs() {
			cluster = append(cluster, name+"="+url)
		}
	}
	state := "new"
	if l.Grant.Learner != 0 {
		state = "existing"
	}
	return map[string]string{
		"initial-cluster":       strings.Join(cluster, ","),
		"initial-cluster-state": state,
		"initial-cluster-token": string(l.Grant.Token),
	}
}
