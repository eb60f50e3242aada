// Package remote is cluster.Handle for Kubernetes, from outside the cluster. It needs only the API server:
// agents are reached by port-forward.
package remote

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/kube/platform"
)

// callTimeout bounds one verb's requests to the API server.
const callTimeout = 30 * time.Second

// server is one API server, and the namespace that the user means.
type server struct {
	config    *rest.Config
	client    client.WithWatch
	namespace string
	clock     *serverClock
}

func connect(kubeconfig clientcmd.ClientConfig) (*server, error) {
	config, err := kubeconfig.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("find the Kubernetes cluster (set KUBECONFIG, or use --dir for a local cluster): %w", err)
	}
	s := &server{config: config, clock: &serverClock{}}
	if s.namespace, _, err = kubeconfig.Namespace(); err != nil {
		return nil, fmt.Errorf("find the namespace: %w", err)
	}
	timed := rest.CopyConfig(config)
	timed.WarningHandler = rest.NoWarnings{}
	timed.Wrap(func(next http.RoundTripper) http.RoundTripper { return s.clock.reading(next) })
	s.client, err = platform.NewClient(timed)
	return s, err
}

func (s *server) list(ctx context.Context, namespace string) ([]v1alpha1.EtcdCluster, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var list v1alpha1.EtcdClusterList
	if err := s.client.List(ctx, &list, client.InNamespace(namespace)); apierrors.IsNotFound(err) {
		return nil, errNotInstalled
	} else if err != nil {
		return nil, fmt.Errorf("list EtcdClusters: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b v1alpha1.EtcdCluster) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return list.Items, nil
}

// List returns the clusters of one namespace or of all, ordered by namespace and name. A status that no
// operator vouches for is Unknown.
func List(ctx context.Context, kubeconfig clientcmd.ClientConfig, allNamespaces bool) ([]v1alpha1.EtcdCluster, error) {
	s, err := connect(kubeconfig)
	if err != nil {
		return nil, err
	}
	namespace := s.namespace
	if allNamespaces {
		namespace = ""
	}
	clusters, err := s.list(ctx, namespace)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	absences := map[string]error{}
	for i := range clusters {
		document := &clusters[i]
		lease := document.Status.OperatorLease
		if _, asked := absences[lease]; !asked {
			absences[lease] = s.checkOperator(ctx, lease)
		}
		document.Spec.Default()
		qualify(document, absences[lease], time.Now())
	}
	return clusters, nil
}

// Open returns a handle on the named cluster, which need not exist yet. With no name, it is the only
// cluster in the namespace.
func Open(kubeconfig clientcmd.ClientConfig, name string) (cluster.Handle, error) {
	s, err := connect(kubeconfig)
	if err != nil {
		return nil, err
	}
	if name == "" {
		if name, err = s.onlyCluster(context.Background()); err != nil {
			return nil, err
		}
	}
	h := &handle{server: s, names: manifest.NamesOf(s.namespace, name), tunnels: &tunnels{config: s.config}, holders: map[string]holder{}}
	h.platform = platform.New(h.names, platform.Options{Live: h.client, Cache: h.client, Address: h.tunnels.agentAddress, Dial: h.tunnels.dial})
	return h, nil
}

func (s *server) onlyCluster(ctx context.Context) (string, error) {
	clusters, err := s.list(ctx, s.namespace)
	switch {
	case err != nil:
		return "", err
	case len(clusters) == 0:
		return "", fmt.Errorf("the namespace %s has no EtcdCluster; choose another with -n, or list them all with `quorate status -A`", s.namespace)
	case len(clusters) == 1:
		return clusters[0].Name, nil
	}
	const shown = 5
	var names []string
	for i := range min(len(clusters), shown) {
		names = append(names, clusters[i].Name)
	}
	if len(clusters) > shown {
		names = append(names, "…")
	}
	return "", fmt.Errorf("the namespace %s has %d EtcdClusters (%s); name one", s.namespace, len(clusters), strings.Join(names, ", "))
}

// handle is one cluster.
type handle struct {
	*server
	names    manifest.Names
	platform *platform.Platform
	tunnels  *tunnels
	// seen is the resource version of the last Get.
	seen    string
	holders map[string]holder
}

func (h *handle) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: h.names.Namespace, Name: name}
}

// Close implements cluster.Handle.
func (h *handle) Close() {
	h.platform.Close()
	h.tunnels.close()
}
