//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/test/lab/internal/machine"
)

// silence leaves ARP and neighbour discovery working. Without them senders
// would get "no route to host", and a dead machine should give only timeouts.
const silence = `table inet off {
	chain in {
		type filter hook prerouting priority raw; policy drop;
		icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept
	}
	chain out {
		type filter hook output priority raw; policy drop;
		icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert } accept
	}
}
`

// PowerOff ends everything on a node at once. No connection is closed and no
// packet is refused. Its disks keep all that was written, synced or not.
func (l *Lab) PowerOff(ctx context.Context, node string) error {
	// Silence comes first, or the dying processes' sockets would say goodbye.
	if err := l.nft(ctx, node, silence); err != nil {
		return err
	}
	return l.home.daemon(node).Kill(ctx)
}

// Remove powers a node off and deletes its Node, as a cloud does. PowerOn brings it in again, as an autoscaler's late node.
func (l *Lab) Remove(ctx context.Context, node string) error {
	client, err := l.coreClient()
	if err == nil {
		err = l.PowerOff(ctx, node)
	}
	if err != nil {
		return err
	}
	return client.Nodes().Delete(ctx, node, metav1.DeleteOptions{})
}

// PowerOn boots a node from the same disks, with no cut or partition, and
// waits until it is Ready. It does nothing to a node that is on.
func (l *Lab) PowerOn(ctx context.Context, node string) error {
	h, err := l.node(node)
	if err != nil || l.home.daemon(node).Running() {
		return err
	}
	if err := l.home.namespace(node).Run(ctx, "", "conntrack", "--flush"); err != nil {
		return err
	}
	if err := l.nft(ctx, node, "flush ruleset\n"); err != nil {
		return err
	}
	booted := time.Now()
	if err := l.boot(ctx, h); err != nil {
		return err
	}
	return l.awaitNode(ctx, h, booted)
}

func (l *Lab) boot(ctx context.Context, h host) error {
	argv := l.home.namespace(h.name).Wrap(l.program(), BootCommand, l.machineFile(h))
	return l.home.daemon(h.name).Start(ctx, machine.CloneFlags, argv...)
}

// initPID is the host's number for a node's first process.
func (l *Lab) initPID(node string) (int, error) {
	if _, err := l.node(node); err != nil {
		return 0, err
	}
	pid, err := l.home.daemon(node).PID()
	if err != nil {
		return 0, fmt.Errorf("node %s (run `lab power-on %s`): %w", node, node, err)
	}
	return pid, nil
}

// awaitNode waits until a kubelet started after booted says that pods can run.
func (l *Lab) awaitNode(ctx context.Context, h host, booted time.Time) error {
	client, err := l.coreClient()
	if err != nil {
		return err
	}
	err = await(ctx, "node "+h.name, l.home.daemon(h.name), func(ctx context.Context) error {
		node, err := client.Nodes().Get(ctx, h.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return readySince(node, booted)
	})
	if err != nil {
		return err
	}
	return l.awaitProxy(ctx, h)
}

func readySince(node *corev1.Node, booted time.Time) error {
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable {
			return fmt.Errorf("it has the taint %s", taint.Key)
		}
	}
	for _, c := range node.Status.Conditions {
		if c.Type != corev1.NodeReady {
			continue
		}
		if c.Status != corev1.ConditionTrue {
			return fmt.Errorf("it is not Ready: %s", c.Message)
		}
		// After a short outage the node still shows the Ready of its last life.
		if !c.LastHeartbeatTime.Time.Before(booted.Truncate(time.Second)) {
			return nil
		}
	}
	return errors.New("its kubelet has not reported yet")
}

// awaitProxy waits until a Service address works from a host.
func (l *Lab) awaitProxy(ctx context.Context, h host) error {
	return await(ctx, "kube-proxy on "+h.name, l.home.daemon(h.name), func(ctx context.Context) error {
		// A SYN sent before the rules exist is dropped, and so are its repeats.
		ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
		defer cancel()
		conn, err := l.home.namespace(h.name).Dial(ctx, "tcp", net.JoinHostPort(l.apiServiceIP(), "443"))
		if err != nil {
			return err
		}
		return conn.Close()
	})
}
