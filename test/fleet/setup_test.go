//go:build bench && linux

package fleet

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/kube/platform"
	"quorate.dev/quorate/test/lab"
)

const (
	operatorAddress = "127.0.0.1:8080"
	patience        = 5 * time.Minute
)

var program = flag.String("quorate", "../../bin/quorate", "the operator under test")

// fleet is an API server with nothing else, an operator, and clusters numbered from 0.
type fleet struct {
	b        *testing.B
	kube     client.Client
	agents   *fakeAgents
	operator *os.Process
	size     int

	mu       sync.Mutex
	statuses map[string]*v1alpha1.EtcdClusterStatus
	// changed has a channel for each cluster that is being waited for.
	changed map[string]chan struct{}
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func run(b *testing.B, stdin, name string, args ...string) string {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), name, args...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func newFleet(b *testing.B) *fleet {
	controllerlog.SetLogger(logr.Discard())
	l, err := lab.Open()
	must(b, err)
	if len(l.Nodes()) > 0 {
		b.Fatal("this needs a lab with no nodes, whose controllers would start real pods: run `make bench-fleet`")
	}
	config, err := l.RESTConfig()
	must(b, err)
	kube, err := platform.NewClient(config)
	must(b, err)
	run(b, "", "kubectl", "create", "-f", "../../deploy/chart/files/quorate.dev_etcdclusters.yaml")
	run(b, "", "kubectl", "wait", "--for=condition=Established", "crd", "--all")
	makeFakeNodes(b, kube)
	f := &fleet{b: b, kube: kube, agents: serveFakeAgents(b), statuses: map[string]*v1alpha1.EtcdClusterStatus{}, changed: map[string]chan struct{}{}}

	informers, err := cache.New(config, cache.Options{Scheme: kube.Scheme(), Mapper: kube.RESTMapper()})
	must(b, err)
	clusters, err := informers.GetInformer(b.Context(), &v1alpha1.EtcdCluster{})
	must(b, err)
	_, err = clusters.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: f.note, UpdateFunc: func(_, now any) { f.note(now) }})
	must(b, err)
	go func() { _ = informers.Start(b.Context()) }()

	log, err := os.Create(filepath.Join(filepath.Dir(l.Kubeconfig()), "logs", "operator.log"))
	must(b, err)
	defer log.Close()
	operator := exec.CommandContext(b.Context(), *program, "operator", "--agent-image=fake", "--listen="+operatorAddress)
	operator.Stderr = log
	must(b, operator.Start())
	b.Cleanup(func() { _ = operator.Wait() })
	f.operator = operator.Process
	return f
}

func (f *fleet) note(item any) {
	document := item.(*v1alpha1.EtcdCluster)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.statuses[document.Name] = &document.Status
	if changed := f.changed[document.Name]; changed != nil {
		close(changed)
		delete(f.changed, document.Name)
	}
}

// await returns as soon as a watch of the API server shows such a status.
func (f *fleet) await(cluster int, reached func(*v1alpha1.EtcdClusterStatus) bool) error {
	for name, deadline := clusterName(cluster), time.After(patience); ; {
		changed := make(chan struct{})
		f.mu.Lock()
		status := f.statuses[name]
		f.changed[name] = changed
		f.mu.Unlock()
		if status != nil && reached(status) {
			return nil
		}
		select {
		case <-changed:
		case <-deadline:
			return fmt.Errorf("%s stays at %+v", name, status)
		}
	}
}

func isReady(status *v1alpha1.EtcdClusterStatus) bool {
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
}

// growTo returns once that many clusters are Ready.
func (f *fleet) growTo(size int) {
	group, ctx := errgroup.WithContext(f.b.Context())
	group.SetLimit(25)
	for ; f.size < size && ctx.Err() == nil; f.size++ {
		cluster, namespace := f.size, namespaceOf(f.size)
		if cluster == 0 || namespace != namespaceOf(cluster-1) {
			must(f.b, f.kube.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
			run(f.b, "", "kubectl", "create", "serviceaccount", "default", "--namespace", namespace)
		}
		group.Go(func() error { return f.create(ctx, cluster) })
	}
	must(f.b, group.Wait())
}

func (f *fleet) create(ctx context.Context, cluster int) error {
	if err := f.kube.Create(ctx, &v1alpha1.EtcdCluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespaceOf(cluster), Name: clusterName(cluster)}}); err != nil {
		return err
	}
	for ordinal := range replicas {
		err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, patience, ordinal > 0, func(ctx context.Context) (bool, error) {
			err := f.runFakePod(ctx, cluster, ordinal)
			if apierrors.IsNotFound(err) {
				return false, nil
			}
			return true, err
		})
		if err != nil {
			return fmt.Errorf("run a pod of %s: %w", clusterName(cluster), err)
		}
	}
	return f.await(cluster, isReady)
}
