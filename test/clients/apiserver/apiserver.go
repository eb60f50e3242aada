// Package apiserver runs a real kube-apiserver on loopback, as a client of etcd.
package apiserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	"quorate.dev/quorate/test/local"
)

const (
	deadline = 5 * time.Second
	// steadyWrites in a row cannot all have missed a dead endpoint by chance.
	steadyWrites = 30
)

// Server is a running API server.
type Server struct {
	t    testing.TB
	maps coreclient.ConfigMapInterface
	// Stop ends it before the test does.
	Stop func()
}

// Start runs the kube-apiserver on PATH with the flags that name its etcd, until the test ends.
func Start(t testing.TB, etcdFlags []string) *Server {
	t.Helper()
	dir, token, port := t.TempDir(), rand.Text(), local.FreePort(t)
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		t.Fatal(err)
	}
	key, tokens := filepath.Join(dir, "signing.key"), filepath.Join(dir, "tokens.csv")
	if err := errors.Join(os.WriteFile(key, signingKey, 0o600), os.WriteFile(tokens, []byte(token+",admin,admin,system:masters\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	running, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	local.Background(t, exec.CommandContext(running, "kube-apiserver", append(etcdFlags,
		"--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", port), "--advertise-address=192.0.2.1", "--endpoint-reconciler-type=none",
		"--cert-dir="+dir, "--token-auth-file="+tokens, "--service-cluster-ip-range=10.96.0.0/24", "--enable-priority-and-fairness=false",
		"--service-account-issuer=https://kubernetes.invalid", "--service-account-key-file="+key, "--service-account-signing-key-file="+key)...))
	var client *coreclient.CoreV1Client
	local.Eventually(t, "the API server", func() bool {
		time.Sleep(200 * time.Millisecond)
		config := &rest.Config{Host: fmt.Sprint("https://127.0.0.1:", port), BearerToken: token, QPS: -1}
		config.CAFile = filepath.Join(dir, "apiserver.crt")
		client, err = coreclient.NewForConfig(config)
		return err == nil && client.RESTClient().Get().AbsPath("/readyz").Do(t.Context()).Error() == nil
	})
	s := &Server{t: t, Stop: stop, maps: client.ConfigMaps(metav1.NamespaceDefault)}
	s.AwaitSteady()
	return s
}

func (s *Server) create(label string) (string, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), deadline)
	defer cancel()
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-", Labels: map[string]string{"run": label}}}
	created, err := s.maps.Create(ctx, object, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return created.Name, nil
}

// AwaitSteady returns how long it took until writes succeeded, one after another.
func (s *Server) AwaitSteady() time.Duration {
	s.t.Helper()
	began, streak := time.Now(), 0
	var since time.Time
	local.Eventually(s.t, "the API server to take writes", func() bool {
		if streak == 0 {
			since = time.Now()
		}
		if _, err := s.create("steady"); err != nil {
			streak = -1
		}
		streak++
		return streak == steadyWrites
	})
	return since.Sub(began)
}

// Writes is a writer of objects, and a watch on them.
type Writes struct {
	t    testing.TB
	stop func()

	mu            sync.Mutex
	written, seen map[string]bool
	failures      []error
}

// Write starts traffic.
func (s *Server) Write() *Writes {
	s.t.Helper()
	label := rand.Text()
	watch, err := s.maps.Watch(s.t.Context(), metav1.ListOptions{LabelSelector: "run=" + label})
	if err != nil {
		s.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(s.t.Context())
	var writer sync.WaitGroup
	w := &Writes{t: s.t, stop: func() { cancel(); writer.Wait() }, written: map[string]bool{}, seen: map[string]bool{}}
	go func() {
		for event := range watch.ResultChan() {
			if object, ok := event.Object.(*corev1.ConfigMap); ok {
				w.locked(func() { w.seen[object.Name] = true })
			}
		}
	}()
	writer.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if name, err := s.create(label); err != nil {
				w.locked(func() { w.failures = append(w.failures, err) })
			} else {
				w.locked(func() { w.written[name] = true })
			}
		}
	})
	return w
}

func (w *Writes) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

// MustBeClean stops the traffic, and fails the test if a write failed or the watch missed one.
func (w *Writes) MustBeClean() {
	w.t.Helper()
	w.stop()
	if w.t.Logf("the API server took %d writes, and failed %d", len(w.written), len(w.failures)); len(w.failures) > 0 || len(w.written) == 0 {
		w.t.Errorf("writes through the API server: %v", errors.Join(w.failures...))
	}
	local.Eventually(w.t, "the watch to see every write", func() (all bool) {
		w.locked(func() { all = len(w.seen) >= len(w.written) })
		return all
	})
}
