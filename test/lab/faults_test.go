//go:build linux && e2e

package lab_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"quorate.dev/quorate/test/lab"
)

func (f fixture) testIsolation(t *testing.T, isolate func(context.Context, string) error) {
	node := f.field(t, "pod/etcd-0", ".spec.nodeName")
	undo(t, func(ctx context.Context) error { return f.Heal(ctx, node) })
	must(t, isolate(t.Context(), node))
	eventually(t, func() error { return f.get(t.Context(), f.member(1), "/readyz") })
	eventually(t, func() error { return f.get(t.Context(), f.member(0), "/livez") })
	if f.get(t.Context(), f.member(0), "/readyz") == nil {
		t.Error("the isolated member still serves linearizable reads")
	}
}

func (f fixture) testKillProcesses(t *testing.T) {
	killed, err := f.KillProcesses(f.field(t, "pod/etcd-1", ".spec.nodeName"), "etcd")
	if err != nil || killed != 1 {
		t.Fatalf("killed %d processes with error %v, want the one etcd of that node", killed, err)
	}
	f.awaitField(t, "pod/etcd-1", ".status.containerStatuses[0].lastState.terminated.exitCode", "137")
}

func (f fixture) testPower(t *testing.T) {
	node := f.field(t, "pod/etcd-2", ".spec.nodeName")
	marker := filepath.Join(f.VolumePath(f.field(t, "pvc/data-etcd-2", ".spec.volumeName")), "etcd", "member", "marker")
	must(t, os.WriteFile(marker, nil, 0o644))
	undo(t, func(ctx context.Context) error { return f.PowerOn(ctx, node) })

	must(t, f.PowerOff(t.Context(), node))
	if err := f.get(t.Context(), f.member(2), "/livez"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a member on a dead node gave %v, want silence", err)
	}
	eventually(t, func() error { return f.get(t.Context(), f.member(0), "/readyz") })

	must(t, f.PowerOn(t.Context(), node))
	f.awaitMembers(t)
	if _, err := os.Stat(marker); err != nil {
		t.Errorf("the disk did not survive: %v", err)
	}
}

func (f fixture) testAPIServerOutage(t *testing.T) {
	undo(t, f.StartAPIServer)
	must(t, f.StopAPIServer(t.Context()))
	f.refuses(t, "refused", "", "get", "pods")
	eventually(t, func() error { return f.get(t.Context(), f.service(), "/health") })
	must(t, f.StartAPIServer(t.Context()))
	f.kubectl(t, "get", "pod/etcd-0")
}

func TestDNSCacheKeepsNegativeAnswers(t *testing.T) {
	f := newFixture(t)
	undo(t, func(ctx context.Context) error { return f.SetDNSCache(ctx, lab.DefaultOptions().DNSCache) })
	resolves := func(name string) bool {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		conn, err := f.Dial(ctx, "udp", name+"."+f.namespace+":1")
		if err == nil {
			must(t, conn.Close())
		}
		return err == nil
	}
	for seconds, name := range map[int]string{0: "uncached", 30: "cached"} {
		must(t, f.SetDNSCache(t.Context(), seconds))
		if resolves(name) {
			t.Fatalf("%s resolved before it existed", name)
		}
		// CoreDNS learns of Services in order, so the witness shows that it knows both.
		f.kubectl(t, "create", "service", "clusterip", name, "--tcp=1")
		f.kubectl(t, "create", "service", "clusterip", name+"-witness", "--tcp=1")
		eventually(t, func() error {
			if !resolves(name + "-witness") {
				return errors.New("the witness does not resolve")
			}
			return nil
		})
		if got, want := resolves(name), seconds == 0; got != want {
			t.Errorf("with a cache of %d s, a new Service resolves: %t, want %t", seconds, got, want)
		}
	}
}

func TestNoHostHasADefaultRoute(t *testing.T) {
	l, err := lab.Open()
	must(t, err)
	hosts := []string{lab.Client, lab.Control}
	for _, node := range l.Nodes() {
		hosts = append(hosts, node.Name)
	}
	for _, host := range hosts {
		for _, family := range []string{"-4", "-6"} {
			cmd, err := l.Command(t.Context(), host, "ip", family, "route", "show", "default")
			must(t, err)
			if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
				t.Errorf("%s, ip %s: %q, %v", host, family, out, err)
			}
		}
	}
}
