//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"quorate.dev/quorate/test/etcdbuild"
)

// Subcommands that the program calling Up must have: the lab runs a copy of it.
const (
	// BootCommand is a machine's first process. Its argument is the machine's description.
	BootCommand = "boot"
	// ProvisionCommand calls RunProvisioner.
	ProvisionCommand = "provision"
)

const maxNodes = 16

// Options shape a new lab.
type Options struct {
	Nodes     int      // 0 for an API server with nothing else
	Domain    string   // the cluster's DNS domain
	DNSCache  int      // seconds; 0 for none
	IPv4Only  bool     // otherwise dual-stack, if the kernel has IPv6
	IPv6First bool     // makes IPv6 the family of every Service and pod address that has only one
	OlderEtcd []string // releases to preload beside the newest
}

// DefaultOptions has a spare node beside three zones, and the DNS cache that kubeadm sets.
func DefaultOptions() Options { return Options{Nodes: 4, Domain: "cluster.local", DNSCache: 30} }

func (o Options) validate() error {
	if o.Nodes < 0 || o.Nodes > maxNodes {
		return fmt.Errorf("a lab has 0 to %d nodes, not %d", maxNodes, o.Nodes)
	}
	if o.IPv6First && (o.IPv4Only || !kernelHasIPv6()) {
		return errors.New("IPv6 cannot come first in a lab that has only IPv4")
	}
	if o.DNSCache < 0 {
		return fmt.Errorf("a DNS cache of %d s is not possible: use 0 for none", o.DNSCache)
	}
	if problems := validation.IsDNS1123Subdomain(o.Domain); len(problems) > 0 {
		return fmt.Errorf("cluster domain %q: %s", o.Domain, strings.Join(problems, "; "))
	}
	return nil
}

// Up starts a lab that outlives this process, and returns once pods can run.
// It is for the lab command; tests call Open. A lab that fails to come up is
// left as it is, for its logs.
func Up(ctx context.Context, options Options) (*Lab, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	h, err := claimHome()
	if err != nil {
		return nil, err
	}
	if len(missingDebianPackages()) > 0 || !h.hasTools() {
		return nil, errors.New("some of the lab's programs are not installed: run `lab setup`")
	}
	tarballs, err := h.tarballs(ctx, options.OlderEtcd)
	if err != nil {
		return nil, err
	}
	// Making this directory is the lock. It is private because it holds credentials.
	if err := os.Mkdir(h.run(), 0o700); errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("there is already a lab in %s: run `lab down` first", h)
	} else if err != nil {
		return nil, fmt.Errorf("make the lab's directory: %w", err)
	}
	l := &Lab{home: h, shape: shape{Nodes: options.Nodes, Domain: options.Domain, DualStack: !options.IPv4Only && kernelHasIPv6(), IPv6First: options.IPv6First}}
	if err = l.configure(ctx); err == nil {
		err = l.start(ctx, options.DNSCache, tarballs)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\n`lab down` removes what was started", err)
	}
	return l, nil
}

func (l *Lab) configure(ctx context.Context) error {
	for _, dir := range []string{"pids", "bin", "logs", "volumes"} {
		if err := os.Mkdir(l.home.run(dir), 0o755); err != nil {
			return fmt.Errorf("make the lab's directory: %w", err)
		}
	}
	err := errors.Join(writeJSON(l.home.shapeFile(), l.shape), l.installPrograms(), l.writeCredentials(), l.configureAdmission(), l.configureClient())
	if err != nil {
		return err
	}
	for _, h := range l.nodeHosts() {
		if err := l.configureNode(h); err != nil {
			return err
		}
	}
	return l.createNetwork(ctx)
}

func (l *Lab) program() string { return l.home.run("bin", "lab") }

// installPrograms fills the directory that Command puts on PATH. This program
// is copied because `go run` may delete it, and nodes boot from it later.
func (l *Lab) installPrograms() error {
	self, err := os.ReadFile("/proc/self/exe")
	if err == nil {
		err = errors.Join(
			os.WriteFile(l.program(), self, 0o755),
			os.Symlink(l.home.tool("kubectl"), l.home.run("bin", "kubectl")),
			os.Symlink(l.home.tool("helm"), l.home.run("bin", "helm")),
		)
	}
	if err != nil {
		return fmt.Errorf("install the lab's programs: %w", err)
	}
	return nil
}

func (l *Lab) start(ctx context.Context, dnsCache int, tarballs []string) error {
	etcd, err := etcdbuild.Etcd(ctx, etcdbuild.Latest)
	if err != nil {
		return err
	}
	if err := l.startStore(ctx, etcd); err != nil {
		return err
	}
	// Anything started sooner would find no API server and back off for seconds.
	if err := l.StartAPIServer(ctx); err != nil || l.shape.Nodes == 0 {
		return err
	}
	booted := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return l.startControllers(ctx) })
	group.Go(func() error { return l.startStorage(ctx) })
	group.Go(func() error { return l.SetDNSCache(ctx, dnsCache) })
	for _, h := range l.machines() {
		group.Go(func() error {
			if err := l.boot(ctx, h); err != nil {
				return err
			}
			if h == clientHost {
				return l.awaitProxy(ctx, h)
			}
			if err := l.preload(ctx, h, tarballs); err != nil {
				return err
			}
			return l.awaitNode(ctx, h, booted)
		})
	}
	return group.Wait()
}
