//go:build linux

package lab

import (
	"context"
	"fmt"
	"os"
	"strings"
)

func kernelHasIPv6() bool {
	_, err := os.Stat("/proc/sys/net/ipv6")
	return err == nil
}

// createNetwork joins every host to a bridge in the control namespace. No host
// has a default route or a link to the machine's own network.
func (l *Lab) createNetwork(ctx context.Context) error {
	for _, h := range l.hosts() {
		if err := l.createNamespace(ctx, h); err != nil {
			return err
		}
	}
	// Without a fixed address, a bridge takes that of one of its ports.
	links := []string{"link add eth0 address 02:00:00:00:00:01 type bridge mcast_snooping 0"}
	for _, h := range l.machines() {
		links = append(links,
			fmt.Sprintf("link add to-%s type veth peer name eth0 netns %s", h.name, l.home.namespace(h.name)),
			fmt.Sprintf("link set to-%s master eth0 up", h.name))
	}
	if err := l.ip(ctx, controlHost, links); err != nil {
		return err
	}
	for _, h := range l.hosts() {
		if err := l.ip(ctx, h, l.addressing(h)); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) createNamespace(ctx context.Context, h host) error {
	ns := l.home.namespace(h.name)
	if err := ns.Create(ctx); err != nil {
		return err
	}
	settings := map[string]string{}
	for _, f := range l.families() {
		settings[f.forwardFlag] = "0"
		if h.node > 0 {
			settings[f.forwardFlag] = "1"
		}
	}
	if l.shape.DualStack {
		settings["ipv6/conf/all/disable_ipv6"] = "0"
		// Duplicate address detection would hold up every new link for a second or two.
		settings["ipv6/conf/default/accept_dad"] = "0"
	}
	for key, value := range settings {
		if err := ns.Sysctl(key, value); err != nil {
			return err
		}
	}
	return nil
}

// addressing returns the `ip` commands that give a host its addresses and routes.
func (l *Lab) addressing(h host) []string {
	commands := []string{"link set lo up", "link set eth0 up"}
	for _, f := range l.families() {
		commands = append(commands, fmt.Sprintf("address add %s/%d dev eth0", f.address(h), f.hostBits))
		if h != controlHost {
			// The kernel wants a route before kube-proxy's rules get to rewrite the address.
			commands = append(commands, fmt.Sprintf("route add %s via %s", f.services, f.address(controlHost)))
		}
		for _, node := range l.nodeHosts() {
			if node == h {
				// Each live pod has a narrower route. One that is gone must not answer at all.
				commands = append(commands, "route add blackhole "+f.pods(node))
			} else {
				commands = append(commands, fmt.Sprintf("route add %s via %s", f.pods(node), f.address(node)))
			}
		}
	}
	return commands
}

func (l *Lab) ip(ctx context.Context, h host, commands []string) error {
	return l.home.namespace(h.name).Run(ctx, strings.Join(commands, "\n")+"\n", "ip", "-batch", "-")
}
