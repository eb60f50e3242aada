//go:build long || ci || releases

package integration

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/test/local"
)

const split = "etcd: {listeners: Split}"

func webClient(c *local.Cluster, set func(*http.Protocols)) *http.Client {
	transport := &http.Transport{TLSClientConfig: c.TLS(), Protocols: new(http.Protocols)}
	set(transport.Protocols)
	return &http.Client{Transport: transport}
}

func onlyHTTP1(p *http.Protocols) { p.SetHTTP1(true) }
func onlyHTTP2(p *http.Protocols) { p.SetHTTP2(true) }
func eitherHTTP(p *http.Protocols) {
	onlyHTTP1(p)
	onlyHTTP2(p)
}

// post returns once the whole answer has come.
func post(ctx context.Context, client *http.Client, url, body string) error {
	response, err := client.Do(must(http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return err
}

// repeating calls each of its functions again and again, until stop is called.
func repeating(t *testing.T, pause time.Duration, calls ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	for _, call := range calls {
		group.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				call(ctx)
			}
		})
	}
	stop = func() { cancel(); group.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestSplitListenersServeEveryUsualClientThroughARollout(t *testing.T) {
	t.Parallel()
	const put = `{"key": "aw==", "value": "dg=="}`
	c := local.Up(t, "")
	endpoints, traffic := c.Endpoints(), c.Load()
	for _, endpoint := range endpoints { // etcd would drain each of these for seven seconds before it turned to gRPC.
		repeating(t, 50*time.Millisecond, func(ctx context.Context) {
			_ = post(ctx, webClient(c, eitherHTTP), endpoint+"/v3/watch", `{"create_request": {"key": "aw=="}}`)
		})
	}
	pinger := must(clientv3.New(clientv3.Config{Endpoints: endpoints, TLS: c.TLS(), DialKeepAliveTime: time.Second, PermitWithoutStream: true, Logger: zap.NewNop()}))
	defer pinger.Close()
	must(pinger.Get(c.Context(), "k"))

	c.Apply(split)
	for _, endpoint := range endpoints {
		if err := post(c.Context(), webClient(c, onlyHTTP2), endpoint+"/v3/kv/put", put); err == nil || !strings.Contains(err.Error(), "415") {
			t.Errorf("an HTTP client that offers only h2 gets %v, which is not what the manual says", err)
		}
	}
	both := c.TLS()
	both.NextProtos = []string{"h2", "http/1.1"}
	odd := must(load.Dial(endpoints, both))
	defer odd.Close()
	if _, err := odd.Put(c.Context(), "k", ""); err == nil || !strings.Contains(err.Error(), "404 (Not Found)") {
		t.Errorf("a gRPC client that offers both gets %v, which is not what the manual says", err)
	}
	var writers []func(context.Context)
	for _, client := range []*http.Client{webClient(c, onlyHTTP1), webClient(c, eitherHTTP)} {
		for _, endpoint := range endpoints {
			writers = append(writers, func(ctx context.Context) {
				// A client that is refused a connection has sent nothing, and goes to another member.
				if err := post(ctx, client, endpoint+"/v3/kv/put", put); err != nil && ctx.Err() == nil && !errors.Is(err, syscall.ECONNREFUSED) {
					t.Errorf("a write over HTTP: %v", err)
				}
			})
		}
	}
	stop := repeating(t, 20*time.Millisecond, writers...)
	c.Run("restart", "--wait")
	stop()

	c.Apply("etcd: {listeners: Shared}")
	traffic.MustBeClean()
	if err := post(c.Context(), webClient(c, onlyHTTP2), endpoints[0]+"/v3/kv/put", put); err != nil {
		t.Errorf("with a shared listener again: %v", err)
	}
	if got := must(pinger.Get(c.Context(), "k")); got.Count != 1 {
		t.Errorf("the client that pings reads %v", got.Kvs)
	}
}
