//go:build e2e && linux

package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	remotecluster "quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/kube/remote"
	"quorate.dev/quorate/internal/wire/pki"
)

var steadyLoad = load.Options{Writers: 4, Pause: 20 * time.Millisecond}

// traffic is writers, a watch and a lease.
type traffic struct {
	t      testing.TB
	began  time.Time
	finish func(context.Context) (load.Result, error)
}

// open reaches the cluster as the command line does.
func (c *cluster) open() remotecluster.Handle {
	c.t.Helper()
	flags := genericclioptions.NewConfigFlags(false)
	flags.Namespace = &c.Namespace
	handle, err := remote.Open(flags.ToRawKubeConfigLoader(), c.Cluster)
	must(c.t, err)
	c.t.Cleanup(handle.Close)
	return handle
}

// trafficFromPod goes through the client Service from inside any Kubernetes cluster.
func (c *cluster) trafficFromPod() *traffic {
	c.t.Helper()
	finish, err := c.open().Probe(c.t.Context(), steadyLoad)
	must(c.t, err)
	return &traffic{t: c.t, finish: finish}
}

// traffic goes through the client Service from the lab's client, which no fault of a node touches.
func (c *cluster) traffic() *traffic {
	c.t.Helper()
	return startTraffic(c.t, c.dial(), steadyLoad)
}

func startTraffic(t testing.TB, client *clientv3.Client, options load.Options) *traffic {
	t.Helper()
	began := time.Now()
	run, err := load.Start(t.Context(), client, options)
	must(t, err)
	flow := &traffic{t: t, began: began, finish: run.Finish}
	t.Cleanup(func() {
		if flow.finish != nil {
			_, _ = flow.finish(t.Context())
		}
	})
	return flow
}

func (f *traffic) end() load.Result {
	f.t.Helper()
	result, err := f.finish(f.t.Context())
	f.finish = nil
	f.t.Logf("%s in %s", result, result.Duration.Round(100*time.Millisecond))
	if i := slices.IndexFunc(result.Samples, func(s load.Sample) bool { return s.Took == result.Slowest }); i >= 0 {
		f.t.Logf("the slowest was sent at %s", f.began.Add(result.Samples[i].At).UTC().Format("15:04:05.000"))
	}
	must(f.t, err)
	return result
}

// expectClean ends the traffic, none of which may have failed.
func (f *traffic) expectClean() {
	f.t.Helper()
	if result := f.end(); !result.Clean() {
		f.t.Errorf("the traffic was not clean: %s", result)
	}
}

// expectIntact ends the traffic, which may have had failures and must have lost nothing.
func (f *traffic) expectIntact() load.Result {
	f.t.Helper()
	result := f.end()
	if result.LostWrites > 0 || result.LostEvents > 0 {
		f.t.Errorf("the traffic lost something: %s", result)
	}
	return result
}

// dial connects as an application does, by the connection Secret. By default it uses the client Service.
func (c *cluster) dial(endpoints ...string) *clientv3.Client {
	c.t.Helper()
	secret := get[corev1.Secret](c, c.Client())
	if len(endpoints) == 0 {
		endpoints = []string{string(secret.Data[manifest.EndpointsKey])}
	}
	var config *tls.Config
	if len(secret.Data[pki.CACert]) > 0 {
		var err error
		config, err = pki.ClientTLS(pki.Files(secret.Data))
		must(c.t, err)
	}
	return dial(c.t, config, endpoints...)
}

func dial(t testing.TB, config *tls.Config, endpoints ...string) *clientv3.Client {
	t.Helper()
	client, err := load.Dial(endpoints, config)
	must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// etcdctl runs in the leader's pod, and so works on any Kubernetes cluster.
func (c *cluster) etcdctl(args ...string) string {
	c.t.Helper()
	const certs = "/etc/quorate/"
	return c.kubectl(append([]string{
		"exec", manifest.PodName(member.Name(c.status().Leader)), "--", "etcdctl", "--endpoints=https://localhost:2379",
		"--cacert=" + certs + pki.ClientCACert, "--cert=" + certs + pki.RootCert, "--key=" + certs + pki.RootKey,
	}, args...)...)
}

// remember writes a key, and returns a check that the same cluster still has it at its first revision.
func (c *cluster) remember() (check func()) {
	c.t.Helper()
	c.etcdctl("put", "kept", c.Namespace)
	describe := func() string {
		fields := c.etcdctl("get", "kept", "--write-out=fields")
		_, key, _ := strings.Cut(fields, `"Key"`)
		return fmt.Sprintf("cluster %s has %s", c.status().ClusterID, key)
	}
	before := describe()
	contains(c.t, before, c.Namespace, "ModRevision")
	return func() {
		c.t.Helper()
		if after := describe(); after != before {
			c.t.Errorf("before, %s\nnow, %s", before, after)
		}
	}
}

func put(etcd *clientv3.Client, key, value string) error {
	ctx, cancel := context.WithTimeout(etcd.Ctx(), 2*time.Second)
	defer cancel()
	_, err := etcd.Put(ctx, key, value)
	return err
}
