//go:build e2e

package local

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/campaign"
	"quorate.dev/quorate/test/local"
)

// machine stands in for quorate-agent. It gives each member what a machine of its own would have: a
// disk that can fill up or slow down, a power switch, and a group by which its packets can be told apart.
const machine = "#!/bin/sh\n" + mountDisk + `name=$(basename "$(dirname "$3")")
disk="$QUORATE_DIR/data/$name"
while [ -e "$QUORATE_DIR/off-$name" ]; do sleep 0.1; done
mount_disk "$disk" "$IMAGES/$name"
exec setpriv --regid $((FIRST_GROUP + ${name##*-})) --clear-groups --pdeathsig keep "$AGENT" "$@"
`

const groupsPerSite = 1000

var sites atomic.Int64

// site is a local cluster on such machines.
type site struct {
	*local.Cluster
	t          *testing.T
	firstGroup int
	backups    string
	client     *clientv3.Client
	handle     *hostdir.Handle
	// working counts the commands that run in the background.
	working  atomic.Int64
	finished sync.WaitGroup
	rules    atomic.Int64
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func system(t *testing.T, stdin string, argv ...string) {
	cmd := exec.CommandContext(context.Background(), argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %v\n%s", argv, err, out)
	}
}

// newSite starts a cluster with additions to its environment. AGENT there names another agent than the product's.
func newSite(t *testing.T, env ...string) *site { return siteWith(t, "", env...) }

// memoryDir keeps the disks of many members from waiting for the one that the machine has.
func memoryDir(t *testing.T) string {
	dir := t.TempDir()
	system(t, "", "mount", "-t", "tmpfs", "images", dir)
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return dir
}

// siteWith is newSite with another spec than the campaign's.
func siteWith(t *testing.T, spec string, env ...string) *site {
	program, bin := os.Getenv(programVariable), t.TempDir()
	s := &site{t: t, firstGroup: 40000 + groupsPerSite*int(sites.Add(1)), backups: ownDisk(t)}
	system(t, "", "cp", program, bin)
	write(t, filepath.Join(bin, "quorate-agent"), machine)
	images, disks := memoryDir(t), t.TempDir()
	t.Cleanup(func() {
		for _, disk := range must(filepath.Glob(filepath.Join(disks, "data", "*"))) {
			_ = syscall.Unmount(disk, syscall.MNT_DETACH)
		}
	})
	s.Cluster = local.NewWith(t, filepath.Join(bin, "quorate"), disks)
	s.Env = append(s.Env, fmt.Sprint("FIRST_GROUP=", s.firstGroup), "AGENT="+program+"-agent", "IMAGES="+images)
	s.Env = append(s.Env, env...)
	if spec == "" {
		s.Start("-f", s.spec(3, 0))
	} else {
		s.Start("-f", s.File(spec))
	}
	s.AwaitHealthy()

	config := s.TLS()
	config.ServerName = "localhost"
	s.client = must(load.Dial(s.Endpoints(), pki.ReloadingTrust(config, hostdir.Dir(s.Dir).Credentials(), pki.CACert)))
	s.handle = must(hostdir.Dir(s.Dir).Open())
	t.Cleanup(func() {
		s.finished.Wait()
		s.handle.Close()
		_ = s.client.Close()
	})
	return s
}

func (s *site) spec(replicas, variant int) string { return s.File(s.specText(replicas, variant)) }

func (s *site) specText(replicas, variant int) string {
	return fmt.Sprintf("replicas: %d\nplacement: {zones: [a, b, c]}\netcd: {flags: {snapshot-count: %d}}\nbackup: {url: %q}", replicas, 500+variant, s.store())
}

func (s *site) store() string { return "file://" + filepath.Join(s.backups, "store") }

func (s *site) status(ctx context.Context) (v1alpha1.EtcdClusterStatus, error) {
	busy := s.working.Load() > 0
	cluster, err := s.handle.Get(ctx)
	if err != nil {
		return v1alpha1.EtcdClusterStatus{}, err
	}
	var endpoints []string
	for _, m := range cluster.Status.Members {
		endpoints = append(endpoints, m.ClientURL)
	}
	if len(endpoints) > 0 && !slices.Equal(endpoints, s.client.Endpoints()) {
		s.client.SetEndpoints(endpoints...)
	}
	if busy {
		err = errors.New("a command is still running")
	}
	return cluster.Status, err
}

// background runs commands one after another. Any may fail in a storm, and is then tried a few times more.
func (s *site) background(commands ...[]string) {
	s.working.Add(1)
	s.finished.Go(func() {
		defer s.working.Add(-1)
		for _, args := range commands {
			for range 3 {
				if _, code := s.Try(args...); code == 0 {
					break
				}
				time.Sleep(time.Second)
			}
		}
	})
}

func (s *site) subject() campaign.Subject {
	verb := func(name string, args ...string) campaign.Change {
		return campaign.Change{Name: name, Start: func(*rand.Rand, v1alpha1.MemberStatus) { s.background(args) }}
	}
	return campaign.Subject{
		Client: s.client, Status: s.status, Faults: s.faults(),
		Isolate: campaign.Fault{Name: "cut off from raft", Strike: s.cutRaft},
		Restart: func() { s.Run("restart") },
		Changes: []campaign.Change{
			verb("restart", "restart"), verb("defragment", "defrag", "--timeout=30s"), verb("renew certificates", "certs", "rotate"),
			verb("take a snapshot", "backup", "now"),
			{Name: "change a flag and the size", Start: func(random *rand.Rand, _ v1alpha1.MemberStatus) {
				s.background([]string{"apply", "-f", s.spec([]int{3, 3, 5}[random.IntN(3)], random.IntN(2))})
			}},
			{Name: "rotate the CAs", Start: func(*rand.Rand, v1alpha1.MemberStatus) {
				s.background([]string{"certs", "rotate", "--ca", "--wait"}, []string{"certs", "rotate", "--finish"})
			}},
			{Name: "replace a member", Start: func(_ *rand.Rand, m v1alpha1.MemberStatus) { s.background([]string{"member", "replace", m.Name}) }},
			{Name: "drain a member", Start: func(_ *rand.Rand, m v1alpha1.MemberStatus) {
				s.background([]string{"member", "drain", m.Name, "--for=3s", "--timeout=10s"})
			}},
		},
	}
}
