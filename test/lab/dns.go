//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
)

// Names outside the cluster do not exist, so image pulls fail at once.
const corefile = `%[1]s in-addr.arpa ip6.arpa {
	errors
	kubernetes %[1]s in-addr.arpa ip6.arpa {
		kubeconfig %[2]q
		pods insecure
		ttl 30
	}
	%[3]s
}
. {
	template ANY ANY {
		rcode NXDOMAIN
	}
}
`

// SetDNSCache restarts CoreDNS with an empty cache that keeps answers, negative
// ones too, for at most this long. Zero turns the cache off.
func (l *Lab) SetDNSCache(ctx context.Context, seconds int) error {
	if seconds < 0 {
		return fmt.Errorf("a DNS cache of %d s is not possible: use 0 for none", seconds)
	}
	cache := ""
	if seconds > 0 {
		cache = fmt.Sprint("cache ", seconds)
	}
	config := l.home.run("Corefile")
	if err := writeFile(config, fmt.Appendf(nil, corefile, l.shape.Domain, l.Kubeconfig(), cache)); err != nil {
		return err
	}
	const name = "coredns"
	if err := l.home.daemon(name).Kill(ctx); err != nil {
		return err
	}
	if err := l.startControl(ctx, name, l.home.tool(name), "-conf", config); err != nil {
		return err
	}
	return await(ctx, "CoreDNS", l.home.daemon(name), func(ctx context.Context) error {
		// A query sent before CoreDNS listens may be lost, and the resolver would wait 5 s for it.
		ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
		defer cancel()
		_, err := l.resolver().LookupIP(ctx, "ip", "kubernetes.default.svc."+l.shape.Domain+".")
		return err
	})
}

// resolver asks CoreDNS from the client.
func (l *Lab) resolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return l.home.namespace(Client).Dial(ctx, network, net.JoinHostPort(ipv4.address(controlHost), "53"))
	}}
}

// Dial connects from the client to a Service or a pod, whichever network this
// process is in. The host is an IP address or a name such as "db.default.svc".
func (l *Lab) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("dial in the lab: %w", err)
	}
	ips, err := l.resolver().LookupHost(ctx, l.qualify(name))
	if err != nil {
		return nil, fmt.Errorf("dial %s in the lab: %w", address, err)
	}
	var errs []error
	for _, ip := range ips {
		conn, err := l.home.namespace(Client).Dial(ctx, network, net.JoinHostPort(ip, port))
		if err == nil {
			return conn, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

// qualify makes a name absolute, so that the host's search list plays no part.
func (l *Lab) qualify(name string) string {
	switch {
	case net.ParseIP(name) != nil, strings.HasSuffix(name, "."):
		return name
	case strings.HasSuffix(name, "."+l.shape.Domain):
		return name + "."
	default:
		return strings.TrimSuffix(name, ".svc") + ".svc." + l.shape.Domain + "."
	}
}
