package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"quorate.dev/quorate/internal/kube/manifest"
)

// tunnelTimeout is how long a pod on a node that does not answer holds up a command.
const tunnelTimeout = 4 * time.Second

// tunnels keeps one port-forward to each pod. A pod's host name here is its UID.
type tunnels struct {
	config *rest.Config

	mu       sync.Mutex
	byPod    map[string]*tunnel
	requests int
}

// tunnel has its connection or its error once opened is closed.
type tunnel struct {
	opened     chan struct{}
	connection httpstream.Connection
	err        error
}

// agentAddress opens the tunnel first, so that the time this takes is not charged to a call.
func (t *tunnels) agentAddress(ctx context.Context, pod *corev1.Pod) string {
	return t.address(ctx, pod, manifest.AgentPort)
}

func (t *tunnels) address(ctx context.Context, pod *corev1.Pod, port int) string {
	t.mu.Lock()
	if existing := t.byPod[string(pod.UID)]; existing == nil || existing.broken() {
		if t.byPod == nil {
			t.byPod = map[string]*tunnel{}
		}
		opening := &tunnel{opened: make(chan struct{})}
		t.byPod[string(pod.UID)] = opening
		go func() {
			opening.connection, opening.err = t.open(pod)
			close(opening.opened)
		}()
		t.mu.Unlock()
		select {
		case <-opening.opened:
		case <-time.After(tunnelTimeout):
		case <-ctx.Done():
		}
	} else {
		t.mu.Unlock()
	}
	return net.JoinHostPort(string(pod.UID), strconv.Itoa(port))
}

func isClosed[T any](channel <-chan T) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func (t *tunnel) broken() bool {
	return isClosed(t.opened) && (t.err != nil || isClosed(t.connection.CloseChan()))
}

func (t *tunnels) open(pod *corev1.Pod) (httpstream.Connection, error) {
	base, _, err := rest.DefaultServerUrlFor(t.config)
	if err != nil {
		return nil, err
	}
	target := base.JoinPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "portforward")
	transport, upgrader, err := spdy.RoundTripperFor(t.config)
	if err != nil {
		return nil, err
	}
	// Many proxies pass only WebSockets, and older API servers speak only SPDY.
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(target, t.config)
	if err != nil {
		return nil, err
	}
	plain := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, target)
	connection, _, err := portforward.NewFallbackDialerForStreaming(websocket, plain, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}).Dial(portforward.PortForwardProtocolV1Name)
	return connection, err
}

// refusal tells a user who may not forward ports so, where members would otherwise look unreachable.
func (t *tunnels) refusal() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, tunnel := range t.byPod {
		// The dialers keep only the text of the API server's answer.
		if isClosed(tunnel.opened) && tunnel.err != nil && strings.Contains(tunnel.err.Error(), "is forbidden") {
			return fmt.Errorf("reaching the members takes the right to create pods/portforward: %w", tunnel.err)
		}
	}
	return nil
}

// hangUp closes the tunnel behind an address. One can stop carrying streams, and stay open.
func (t *tunnels) hangUp(address string) {
	pod, _, _ := net.SplitHostPort(address)
	t.mu.Lock()
	defer t.mu.Unlock()
	if tunnel := t.byPod[pod]; tunnel != nil && isClosed(tunnel.opened) && tunnel.err == nil {
		_ = tunnel.connection.Close()
	}
}

// dial is an agentapi.Dialer for what address returned.
func (t *tunnels) dial(_ context.Context, _, address string) (net.Conn, error) {
	pod, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	tunnel := t.byPod[pod]
	t.requests++
	request := strconv.Itoa(t.requests)
	t.mu.Unlock()
	if tunnel == nil || !isClosed(tunnel.opened) {
		return nil, errors.New("the pod's node does not answer a port-forward")
	}
	if tunnel.err != nil {
		return nil, fmt.Errorf("forward a port: %w", tunnel.err)
	}
	var streams []httpstream.Stream
	for _, kind := range []string{corev1.StreamTypeError, corev1.StreamTypeData} {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, port)
		headers.Set(corev1.PortForwardRequestIDHeader, request)
		stream, err := tunnel.connection.CreateStream(headers)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("forward a port: %w", err), tunnel.connection.Close())
		}
		streams = append(streams, stream)
	}
	near, far := net.Pipe()
	go tunnel.carry(far, streams[0], streams[1])
	return near, nil
}

// carry copies until either end closes, or the kubelet complains that nothing listens.
func (t *tunnel) carry(local net.Conn, complaints, data httpstream.Stream) {
	ended := make(chan struct{}, 3)
	go func() {
		if n, _ := io.Copy(io.Discard, complaints); n > 0 {
			ended <- struct{}{}
		}
	}()
	for _, way := range [][2]io.ReadWriter{{local, data}, {data, local}} {
		go func() {
			_, _ = io.Copy(way[0], way[1])
			ended <- struct{}{}
		}()
	}
	<-ended
	_, _, _ = local.Close(), data.Reset(), complaints.Reset()
	t.connection.RemoveStreams(data, complaints)
}

func (t *tunnels) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, tunnel := range t.byPod {
		if isClosed(tunnel.opened) && tunnel.err == nil {
			_ = tunnel.connection.Close()
		}
	}
	clear(t.byPod)
}
