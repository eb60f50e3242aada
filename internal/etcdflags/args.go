// Package etcdflags writes etcd's command line for each supported version.
package etcdflags

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"quorate.dev/quorate/internal/member"
	"quorate.dev/quorate/internal/pki"
)

// etcd's private listeners are sockets in its working directory. etcd insists on the form host:port.
const (
	ClientSocket  = "client:0"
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
}

// Args returns etcd's arguments. etcd must run in Config.RunDir.
func Args(l Launch) ([]string, error) {
	version, err := ParseVersion(l.Template.Version)
	if err != nil {
		return nil, err
	}
	flags := maps.Clone(l.Template.Flags)
	if flags == nil {
		flags = map[string]string{}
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
		"listen-peer-urls":            "https://" + member.Address{Host: host, Port: l.Config.Address.Port}.Peer(),
		"advertise-client-urls":       l.Config.Address.ClientURL(l.Template.ClientTLS),
		"initial-advertise-peer-urls": l.Config.Address.PeerURL(),
	}
}

func (l Launch) trustFlags(version Version) map[string]string {
	// Relative paths keep a comma or an equals sign in the user's directory out of --auth-token.
	dir, err := filepath.Rel(l.Config.RunDir, l.Config.CertDir)
	if err != nil {
		dir = l.Config.CertDir
	}
	file := func(name string) string { return filepath.Join(dir, name) }
	flags := map[string]string{
		"peer-cert-file":        file(pki.PeerCert),
		"peer-key-file":         file(pki.PeerKey),
		"peer-trusted-ca-file":  file(pki.PeerCACert),
		"peer-client-cert-auth": "true",
		// Unlike etcd's simple tokens, these outlive a restart.
		"auth-token": "jwt,sign-method=ES256,priv-key=" + file(pki.TokenKey),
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
			"initial-cluster":       string(l.Config.Name) + "=" + l.Config.Address.PeerURL(),
			"initial-cluster-state": "existing",
		}
	}
	var cluster []string
	for _, peer := range l.Grant.Members {
		name := string(peer.Name)
		switch {
		case peer.PeerURL == l.Config.Address.PeerURL():
			name = string(l.Config.Name)
		case name == "":
			name = peer.ID.String()
		}
		cluster = append(cluster, name+"="+peer.PeerURL)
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
