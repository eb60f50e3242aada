//go:build e2e && compat && linux

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/test/compat/baseline"
	"quorate.dev/quorate/test/compat/surface"
	"quorate.dev/quorate/test/minio"
)

var baselineTree = flag.String("baseline", "", "the tree of the baseline commit, in which `make image` has run")

// oldQuorate runs the baseline's command line.
func (c *cluster) oldQuorate(args ...string) string {
	c.t.Helper()
	output, err := c.try(filepath.Join(*baselineTree, "bin", "linux-"+runtime.GOARCH, "quorate"), args...)
	must(c.t, err)
	return output
}

func (c *cluster) ledger() []byte {
	c.t.Helper()
	values := slices.Collect(maps.Values(get[corev1.ConfigMap](c, c.Ledger()).Data))
	if len(values) != 1 {
		c.t.Fatalf("the ledger has %d entries", len(values))
	}
	return []byte(values[0])
}

func (c *cluster) expectAgents(image string) {
	c.t.Helper()
	for _, m := range c.status().Members {
		if runs := c.pod(m.Name).Spec.InitContainers[0].Image; runs != image {
			c.t.Fatalf("%s has the agent of %s, want %s", m.Name, runs, image)
		}
	}
}

func operatorMetrics(t *testing.T) surface.Set {
	t.Helper()
	var pods corev1.PodList
	must(t, kube.List(t.Context(), &pods, client.InNamespace(operatorNamespace)))
	var pages []string
	for _, pod := range pods.Items {
		page, err := fetch(t.Context(), "http://"+net.JoinHostPort(pod.Status.PodIP, "8080")+"/metrics")
		must(t, err)
		pages = append(pages, page)
	}
	return surface.Metrics(t, pages...)
}

func TestUpgradingTheOperatorFromTheBaseline(t *testing.T) {
	must(t, theLab.ImportImage(t.Context(), filepath.Join(*baselineTree, "dist", "quorate-image.tar")))
	must(t, installChart(filepath.Join(*baselineTree, "deploy", "chart"), baseline.Image, "minReadySeconds=0"))
	awaitOldOperatorsGone(t)

	key, err := age.GenerateX25519Identity()
	must(t, err)
	c := newNamespace(t)
	c.storeSecret("store", key)
	c.apply(fmt.Sprintf("auth: {users: [{name: shop, permissions: [{prefix: /shop/}]}]}, backup: {url: %q, secretName: store, interval: 1s, recipients: [%s]}",
		minio.New(t, *minioProgram, clientHost).URL("main"), key.Recipient()))
	c.awaitReady()
	c.expectAgents(baseline.Image)
	kept, good := c.remember(), c.set("good")
	shop, err := c.dialAs("shop")
	must(t, err)
	contains(t, c.quorate("backup", "now", "main"), "Saved revision") // The log's progress alone wakes no operator.
	c.awaitBackup(good)
	contains(t, c.quorate("status", "main"), "Serving")
	before, ledger, metrics := c.awaitReady(), c.ledger(), operatorMetrics(t)

	flow, untouched := c.traffic(), meanwhile(t, c.samePods(before.Members...))
	must(t, installOperator())
	awaitOldOperatorsGone(t)
	// Only the new operator can take up a spec that changes no member.
	c.patch("healing: {after: 1h}")
	c.awaitReady()
	untouched()
	c.expectRestarted(before)
	c.expectAgents(baseline.Image)
	surface.Kept(t, "the ledger", surface.Values(t, ledger), surface.Values(t, c.ledger()))

	// The old command line asks the new operator to roll the old agents.
	c.oldQuorate("restart", "main", "--wait")
	c.awaitRestarted(before)
	c.expectAgents(*image)
	flow.expectClean()
	kept()
	surface.Kept(t, "the operator's metrics", metrics, operatorMetrics(t))
	contains(t, c.oldQuorate("status", "main"), "Serving")
	eventually(t, "the old certificate to open its prefix", func() error { return put(shop, "/shop/key", "") })
	if err := put(shop, "/key", "stolen"); !errors.Is(err, rpctypes.ErrPermissionDenied) {
		t.Errorf("a user wrote outside its prefix: %v", err)
	}

	bad := c.set("bad")
	c.quorate("backup", "now", "main")
	c.awaitBackup(bad)
	c.quorate("restore", "main", "--revision", fmt.Sprint(good), "--confirm", "main")
	c.await("a whole cluster in epoch 1", func(s status) bool { return isReady(s) && s.Epoch == 1 && s.ReadyReplicas == 3 })
	c.expectValue("good", good)
	fields := surface.Fields(t, ledger)
	maps.DeleteFunc(fields, func(path string, _ bool) bool { return strings.HasPrefix(path, ".founding.founders[]") }) // Only a first epoch has any.
	surface.Kept(t, "the ledger's fields, once it has been written again", fields, surface.Fields(t, c.ledger()))
}
