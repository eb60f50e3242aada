//go:build bench && linux

package fleet

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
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
	// patience allows for a cluster that is the last in the queue.
	patience = 20 * time.Minute
)

var program = flag.String("quorate", "../../bin/quorate", "the operator under test")

// fleet is an API server with nothing else, an operator, and clusters numbered from 0.
type fleet struct {
	b        *testing.B
	kube     client.Client
	agents   *fakeAgents
	config   *rest.Config
	operator *exec.Cmd
	log      *os.File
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
	must(b, wait.PollUntilContextTimeout(b.Context(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return exec.CommandContext(ctx, "kubectl", "get", "etcdclusters").Run() == nil, nil
	}))
	makeFakeNodes(b, kube)
	f := &fleet{b: b, kube: kube, config: config, agents: serveFakeAgents(b), statuses: map[string]*v1alpha1.EtcdClusterStatus{}, changed: map[string]chan struct{}{}}

	watch(b.Context(), f, f.note)
	f.log, err = os.Create(filepath.Join(filepath.Dir(l.Kubeconfig()), "logs", "operator.log"))
	must(b, err)
	f.startOperator()
	b.Cleanup(func() { _, _ = f.operator.Wait(), f.log.Close() })
	return f
}

// watch calls seen with each version of each object of a kind.
func watch[T any, P interface {
	*T
	client.Object
}](ctx context.Context, f *fleet, seen func(P)) {
	informers, err := cache.New(f.config, cache.Options{Scheme: f.kube.Scheme(), Mapper: f.kube.RESTMapper()})
	must(f.b, err)
	informer, err := informers.GetInformer(ctx, P(new(T)))
	must(f.b, err)
	handler, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(item any) { seen(item.(P)) }, UpdateFunc: func(_, item any) { seen(item.(P)) },
	})
	must(f.b, err)
	go func() { _ = informers.Start(ctx) }()
	toolscache.WaitForCacheSync(ctx.Done(), handler.HasSynced)
}

func (f *fleet) startOperator() {
	f.operator = exec.CommandContext(f.b.Context(), *program, "operator", "--agent-image=fake", "--listen="+operatorAddress)
	f.operator.Stderr = f.log
	must(f.b, f.operator.Start())
}

// restartOperator returns once the new one has looked at every cluster as the leader, and has had time to act.
func (f *fleet) restartOperator() {
	must(f.b, errors.Join(f.operator.Process.Signal(syscall.SIGTERM), f.operator.Wait()))
	began := time.Now()
	f.startOperator()
	must(f.b, wait.PollUntilContextTimeout(f.b.Context(), 2*time.Second, patience, false, func(context.Context) (bool, error) {
		metrics, _ := f.scrape()
		return metrics.Sum("quorate_operator_leader", nil) == 1 && int(metrics.Sum("quorate_cluster_voters", nil)) == replicas*f.size, nil
	}))
	fmt.Printf("a new operator had seen every cluster after %s\n", time.Since(began).Round(time.Second))
	time.Sleep(scrapeEvery)
}

func (f *fleet) note(document *v1alpha1.EtcdCluster) {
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
			err := f.runFakePod(ctx, cluster, ordinal, func(bool) {})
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
