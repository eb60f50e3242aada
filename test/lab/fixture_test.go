//go:build linux && e2e

package lab_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/test/lab"
)

const patience = 90 * time.Second

// A fixture is a restricted namespace of its own in the running lab.
type fixture struct {
	*lab.Lab
	namespace string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// undo runs after the test, when t.Context has already ended.
func undo(t *testing.T, restore func(context.Context) error) {
	t.Helper()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
		defer cancel()
		must(t, restore(ctx))
	})
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(t.Context(), 300*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err != nil {
		t.Fatalf("%v: %v", err, last)
	}
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	l, err := lab.Open()
	must(t, err)
	f := fixture{Lab: l, namespace: "lab-" + strings.ToLower(rand.Text()[:6])}
	f.kubectl(t, "create", "namespace", f.namespace)
	undo(t, func(ctx context.Context) error {
		_, err := f.try(ctx, "", "delete", "namespace", f.namespace, "--wait=false")
		return err
	})
	f.kubectl(t, "label", "namespace", f.namespace, "pod-security.kubernetes.io/enforce=restricted")
	return f
}

// try runs kubectl. Its error includes the output.
func (f fixture) try(ctx context.Context, stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd, err := f.Command(ctx, lab.Client, append([]string{"kubectl", "--namespace=" + f.namespace}, args...)...)
	if err != nil {
		return "", err
	}
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

func (f fixture) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := f.try(t.Context(), "", args...)
	must(t, err)
	return out
}

func (f fixture) refuses(t *testing.T, reason, stdin string, args ...string) {
	t.Helper()
	if _, err := f.try(t.Context(), stdin, args...); err == nil || !strings.Contains(err.Error(), reason) {
		t.Fatalf("kubectl %v: got %v, want a refusal with %q", args, err, reason)
	}
}

func (f fixture) field(t *testing.T, object, path string) string {
	t.Helper()
	return f.kubectl(t, "get", object, "--output=jsonpath={"+path+"}")
}

func (f fixture) awaitField(t *testing.T, object, path, want string) {
	t.Helper()
	f.kubectl(t, "wait", object, "--timeout="+patience.String(), "--for=jsonpath={"+path+"}="+want)
}

// awaitMembers waits for etcd itself first, because a pod's status lags.
func (f fixture) awaitMembers(t *testing.T) {
	t.Helper()
	for i := range 3 {
		eventually(t, func() error { return f.get(t.Context(), f.member(i), "/readyz") })
	}
	f.awaitField(t, "pdb/etcd", ".status.currentHealthy", "3")
}

func (f fixture) member(i int) string { return fmt.Sprintf("etcd-%d.peer.%s:2379", i, f.namespace) }
func (f fixture) service() string     { return "db." + f.namespace + ".svc:2379" }

// get returns nil if etcd answers 200 within a second, on a new connection.
func (f fixture) get(ctx context.Context, address, path string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DialContext: f.Dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s%s: %s: %s", address, path, response.Status, body)
	}
	return err
}
