//go:build linux

package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"quorate.dev/quorate/test/lab/internal/daemon"
)

// ErrNotUp is returned by Open when there is no lab to attach to.
var ErrNotUp = errors.New("the lab is not up: run `lab up`")

// A Lab is a handle on a running lab. All state is on disk, so any number of
// processes may hold one.
type Lab struct {
	home  home
	shape shape
}

// shape is what is fixed when a lab comes up.
type shape struct {
	Nodes     int
	Domain    string
	DualStack bool
	IPv6First bool
}

// A Node is one Kubernetes node.
type Node struct {
	Name string // n1, n2, ...
	Zone string // z1, z2 or z3
	IP   string // its IPv4 address
}

// Open attaches to the lab in $QUORATE_LAB, or in the default home.
func Open() (*Lab, error) {
	h, err := findHome()
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(h.shapeFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", h, ErrNotUp)
	} else if err != nil {
		return nil, fmt.Errorf("open the lab (this needs root): %w", err)
	}
	l := &Lab{home: h}
	if err := json.Unmarshal(data, &l.shape); err != nil {
		return nil, fmt.Errorf("%s is damaged; run `lab down`: %w", h.shapeFile(), err)
	}
	return l, nil
}

// Kubeconfig is the path of an administrator's kubeconfig. Its server can be
// reached only from the lab's networks.
func (l *Lab) Kubeconfig() string { return l.home.run("kubeconfig") }

// RESTConfig is an administrator's configuration that works from any network
// namespace, because it dials from the client's.
func (l *Lab) RESTConfig() (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", l.Kubeconfig())
	if err != nil {
		return nil, fmt.Errorf("load the lab's kubeconfig: %w", err)
	}
	config.Dial = l.home.namespace(Client).Dial
	config.Proxy = http.ProxyURL(nil)
	config.QPS = -1
	return config, nil
}

// Domain is the cluster's DNS domain.
func (l *Lab) Domain() string { return l.shape.Domain }

// DualStack reports whether pods and Services have IPv6 as well as IPv4.
func (l *Lab) DualStack() bool { return l.shape.DualStack }

// Nodes lists the nodes, including any that are powered off.
func (l *Lab) Nodes() []Node {
	var nodes []Node
	for i, h := range l.nodeHosts() {
		nodes = append(nodes, Node{Name: h.name, Zone: zone(i + 1), IP: ipv4.address(h)})
	}
	return nodes
}

// VolumePath is the directory that holds a PersistentVolume's files. To wipe a
// disk, remove what is in it and keep the directory, which a pod may have mounted.
func (l *Lab) VolumePath(pvName string) string { return l.home.run("volumes", pvName) }

func zone(node int) string { return fmt.Sprintf("z%d", (node-1)%3+1) }

func (l *Lab) node(name string) (host, error) { return pickHost(l.nodeHosts(), name) }

func pickHost(hosts []host, name string) (host, error) {
	if i := slices.IndexFunc(hosts, func(h host) bool { return h.name == name }); i >= 0 {
		return hosts[i], nil
	}
	var names []string
	for _, h := range hosts {
		names = append(names, h.name)
	}
	return host{}, fmt.Errorf("%q is not one of %s", name, strings.Join(names, ", "))
}

const (
	awaitTimeout = 3 * time.Minute
	checkTimeout = 10 * time.Second
)

// await repeats check until it passes, and gives up early if the daemon it depends on ends.
func await(ctx context.Context, what string, d daemon.Daemon, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, awaitTimeout, true, func(ctx context.Context) (bool, error) {
		if _, err := d.PID(); err != nil {
			return false, err
		}
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		last = check(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("wait for %s (see %s and the logs beside it): %w", what, d.Log, errors.Join(err, last))
	}
	return nil
}
