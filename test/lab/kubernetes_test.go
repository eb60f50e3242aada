//go:build linux && e2e

package lab_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"quorate.dev/quorate/deploy/oci"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/lab"
)

// TestEtcdStatefulSet shares one cluster among its steps, each of which leaves it healthy.
func TestEtcdStatefulSet(t *testing.T) {
	f := newFixture(t)
	// With a cache, the members' first failed look-ups would cost 30 s.
	must(t, f.SetDNSCache(t.Context(), 0))
	undo(t, func(ctx context.Context) error { return f.SetDNSCache(ctx, lab.DefaultOptions().DNSCache) })
	f.kubectl(t, "apply", "--filename=testdata/etcd.yaml")
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"Service", f.testService},
		{"LogsAndExec", f.testLogsAndExec},
		{"PortForward", f.testPortForward},
		{"Resize", f.testResize},
		{"Drain", f.testDrain},
		{"CutPeers", func(t *testing.T) { f.testIsolation(t, f.CutPeers) }},
		{"Partition", func(t *testing.T) { f.testIsolation(t, f.Partition) }},
		{"KillProcesses", f.testKillProcesses},
		{"Power", f.testPower},
		{"APIServerOutage", f.testAPIServerOutage},
	} {
		f.awaitMembers(t)
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (f fixture) testService(t *testing.T) {
	eventually(t, func() error { return f.get(t.Context(), f.service(), "/health") })
	addresses := strings.Fields(f.field(t, "service/db", ".spec.clusterIPs[*]"))
	if f.DualStack() != (len(addresses) == 2) {
		t.Errorf("the Service has addresses %v in a lab where DualStack is %t", addresses, f.DualStack())
	}
	for _, ip := range addresses {
		eventually(t, func() error { return f.get(t.Context(), net.JoinHostPort(ip, "2379"), "/health") })
	}
	cmd, err := f.Command(t.Context(), lab.Client, "getent", "hosts", "db."+f.namespace)
	must(t, err)
	if out, err := cmd.Output(); err != nil || !strings.Contains(string(out), ".svc."+f.Domain()) {
		t.Errorf("a command on the client resolved the Service to %q, %v", out, err)
	}
}

func (f fixture) testLogsAndExec(t *testing.T) {
	if logs := f.kubectl(t, "logs", "etcd-0"); !strings.Contains(logs, `"etcd-version":"`+etcdbuild.Latest) {
		t.Errorf("the log does not name the release:\n%s", logs)
	}
	f.kubectl(t, "exec", "etcd-0", "--", "etcdctl", "--endpoints=db:2379", "put", "colour", "green")
	if got := f.kubectl(t, "exec", "etcd-1", "--", "etcdctl", "get", "colour", "--print-value-only"); got != "green" {
		t.Errorf("read %q back, want green", got)
	}
}

func (f fixture) testPortForward(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	cmd, err := f.Command(ctx, lab.Client, "kubectl", "--namespace="+f.namespace, "port-forward", "--address=127.0.0.1", "etcd-0", ":2379")
	defer cancel()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It ends by being killed.
	var address string
	_, err = fmt.Fscanf(bufio.NewReader(out), "Forwarding from %s", &address)
	must(t, err)
	eventually(t, func() error { return f.get(ctx, address, "/health") })
}

func (f fixture) testResize(t *testing.T) {
	const container = ".status.containerStatuses[0]"
	before := f.field(t, "pod/etcd-0", container+".containerID")
	f.kubectl(t, "patch", "pod/etcd-0", "--subresource=resize", "--patch",
		`{"spec":{"containers":[{"name":"etcd","resources":{"requests":{"cpu":"20m"},"limits":{"memory":"300Mi"}}}]}}`)
	f.awaitField(t, "pod/etcd-0", container+".resources.limits.memory", "300Mi")
	if after := f.field(t, "pod/etcd-0", container+".containerID"); after != before {
		t.Errorf("container %s was replaced by %s", before, after)
	}
}

func (f fixture) testDrain(t *testing.T) {
	node := f.field(t, "pod/etcd-0", ".spec.nodeName")
	undo(t, func(ctx context.Context) error {
		_, err := f.try(ctx, "", "uncordon", node)
		return err
	})
	f.kubectl(t, "drain", node, "--pod-selector=app=etcd")
	// Its volume ties the member to the cordoned node, so the budget stays spent.
	f.awaitField(t, "pdb/etcd", ".status.currentHealthy", "2")
	f.refuses(t, "disruption budget", `{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"etcd-1"}}`,
		"create", "--raw=/api/v1/namespaces/"+f.namespace+"/pods/etcd-1/eviction", "--filename=-")
}

const job = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "job"}, "spec": {
	"restartPolicy": "Never",
	"securityContext": {"runAsNonRoot": true, "runAsUser": 1000, "fsGroup": 2000, "seccompProfile": {"type": "RuntimeDefault"}},
	"volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": "local"}}, {"name": "b", "persistentVolumeClaim": {"claimName": "fixed"}}],
	"containers": [{"name": "job", "image": %q, "args": ["default", %q],
		"volumeMounts": [{"name": "a", "mountPath": "/a"}, {"name": "b", "mountPath": "/b"}],
		"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}]}}`

const claim = `{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": %[1]q}, "spec": {
	"storageClassName": %[1]q, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}`

func TestPodOfAnImportedImage(t *testing.T) {
	f := newFixture(t)
	program, err := etcdbuild.Build(t.Context(), "./test/lab/testdata/listpods")
	must(t, err)
	spec := oci.Spec{Name: "lab.invalid/listpods:1", Files: map[string]string{"/listpods": program}, Entrypoint: []string{"/listpods"}}
	tar := filepath.Join(t.TempDir(), "image.tar")
	must(t, oci.Write(tar, spec))
	must(t, f.ImportImage(t.Context(), tar))

	f.kubectl(t, "create", "role", "reader", "--verb=list", "--resource=pods")
	f.kubectl(t, "create", "rolebinding", "reader", "--role=reader", "--serviceaccount="+f.namespace+":default")
	objects := fmt.Sprintf(claim, lab.ClassLocal) + fmt.Sprintf(claim, lab.ClassFixed) + fmt.Sprintf(job, spec.Name, f.namespace)
	_, err = f.try(t.Context(), objects, "create", "--filename=-")
	must(t, err)
	f.awaitField(t, "pod/job", ".status.phase", "Succeeded")

	t.Run("ServiceAccountUnderRBAC", func(t *testing.T) {
		if got, want := f.kubectl(t, "logs", "job"), "403 Forbidden\n200 OK"; got != want {
			t.Errorf("listing another namespace and its own gave %q, want %q", got, want)
		}
	})
	t.Run("PodSecurity", func(t *testing.T) {
		f.refuses(t, "violates PodSecurity", "", "run", "root", "--image="+spec.Name)
	})
	t.Run("Volumes", f.testVolumes)
}

func (f fixture) testVolumes(t *testing.T) {
	dir := f.VolumePath(f.field(t, "pvc/local", ".spec.volumeName"))
	info, err := os.Stat(dir)
	must(t, err)
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || stat.Gid != 2000 {
		t.Errorf("%s was not given to the fsGroup: %+v", dir, info.Sys())
	}

	const grow = `--patch={"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`
	f.refuses(t, "must support resize", "", "patch", "pvc/fixed", grow)
	f.kubectl(t, "patch", "pvc/local", grow)
	f.awaitField(t, "pvc/local", ".status.capacity.storage", "2Gi")

	f.kubectl(t, "delete", "pod/job", "pvc/local")
	eventually(t, func() error {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s outlived its claim", dir)
		}
		return nil
	})
}
