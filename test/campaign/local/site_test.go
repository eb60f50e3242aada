//go:build e2e

package local

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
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
	desk       *campaign.Desk
	// Each of its specs begins with base, and has moreBackup in its backup. secrets is the store's directory of those.
	base, moreBackup, secrets string
	// auth is set if every spec turns that on. Otherwise those without users turn it off.
	auth bool
	// others are endpoints that its client knows besides the members'.
	others func() []string
	rules  atomic.Int64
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

func newSite(t *testing.T) *site { return siteWith(t, "") }

// memoryDir keeps the disks of many members from waiting for the one that the machine has.
func memoryDir(t *testing.T) string {
	dir := t.TempDir()
	system(t, "", "mount", "-t", "tmpfs", "images", dir)
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return dir
}

// siteWith is newSite with another spec than the campaign's.
func siteWith(t *testing.T, spec string) *site {
	s := plannedSite(t)
	s.found(cmp.Or(spec, s.specText(3, 0)))
	return s
}

func (s *site) found(spec string) {
	s.up(spec)
	s.AwaitHealthy()
	s.client = s.dial(hostdir.Dir(s.Dir).Credentials())
}

// plannedSite has machines, and no cluster yet.
func plannedSite(t *testing.T) *site { return siteFor(t, os.Getenv(programVariable)) }

// siteFor is plannedSite for another build of quorate.
func siteFor(t *testing.T, program string) *site {
	bin := t.TempDir()
	s := &site{t: t, firstGroup: 40000 + groupsPerSite*int(sites.Add(1)), backups: ownDisk(t), others: func() []string { return nil }}
	system(t, "", "cp", program, bin)
	write(t, filepath.Join(bin, "quorate-agent"), machine)
	images, disks := memoryDir(t), t.TempDir()
	t.Cleanup(func() {
		for _, disk := range must(filepath.Glob(filepath.Join(disks, "data", "*"))) {
			_ = syscall.Unmount(disk, syscall.MNT_DETACH)
		}
	})
	t.Cleanup(func() {
		if t.Failed() { // go test -artifacts keeps these.
			system(t, "", "sh", "-c", `mkdir "$1" && cp -r "$2/logs" "$1"; find "$3" -type f -printf '%T+ %s %P\n' | sort >"$1/store"
				tar -czf "$1/data.tar.gz" -C "$2" data -C "$3" . || true # A member's disk may be full, or gone.`,
				"sh", filepath.Join(t.ArtifactDir(), strconv.Itoa(s.firstGroup)), disks, s.backups)
		}
	})
	s.Cluster = local.NewWith(t, filepath.Join(bin, "quorate"), disks)
	s.Env = append(s.Env, fmt.Sprint("FIRST_GROUP=", s.firstGroup), "AGENT="+program+"-agent", "IMAGES="+images)
	s.desk = &campaign.Desk{T: t, Command: s.Command}
	return s
}

func (s *site) up(spec string) {
	s.Start("-f", s.File(spec))
	local.Eventually(s.t, "the cluster's directory", func() bool {
		var err error
		s.handle, err = hostdir.Dir(s.Dir).Open()
		return err == nil
	})
	s.t.Cleanup(func() {
		s.desk.Wait()
		s.handle.Close()
	})
}

// dial follows the credentials through rotations.
func (s *site) dial(credentials pki.Source) *clientv3.Client {
	config := must(pki.ClientTLS(credentials))
	config.ServerName = "localhost"
	return local.DialSites(s.t, s.Endpoints(), pki.ReloadingTrust(config, credentials, pki.CACert))
}

func (s *site) spec(replicas, variant int) string { return s.File(s.specText(replicas, variant)) }

func (s *site) specText(replicas, variant int) string {
	return s.specWith(replicas, variant, fmt.Sprint("enabled: ", s.auth))
}

func (s *site) specWith(replicas, variant int, auth string) string {
	return fmt.Sprintf("%sauth: {%s}\nreplicas: %d\nplacement: {zones: [a, b, c]}\netcd: {flags: {snapshot-count: %d}}\nbackup: {%s%s}",
		s.base, auth, replicas, 500+variant, s.store(), s.moreBackup)
}

// store is the fields that name it in a spec.
func (s *site) store() string {
	fields := fmt.Sprintf("url: %q", "file://"+filepath.Join(s.backups, "store"))
	if s.secrets != "" {
		fields += fmt.Sprintf(", secretDir: %q", s.secrets)
	}
	return fields
}

func (s *site) endpoints() (endpoints []string) {
	for _, m := range s.machines() {
		endpoints = append(endpoints, m.ClientURL)
	}
	return endpoints
}

func (s *site) status(ctx context.Context) (v1alpha1.EtcdClusterStatus, error) {
	busy := s.desk.Idle()
	cluster, err := s.handle.Get(ctx)
	if err != nil {
		return v1alpha1.EtcdClusterStatus{}, err
	}
	if endpoints := append(s.endpoints(), s.others()...); len(endpoints) > 0 && !slices.Equal(endpoints, s.client.Endpoints()) {
		s.client.SetEndpoints(endpoints...)
	}
	return cluster.Status, busy
}

// machines are the members that have a disk. A newcomer may have none yet.
func (s *site) machines() (all []victim) {
	for _, home := range s.handle.Record().Homes {
		m := victim{Name: string(home.Name), ClientURL: home.Address.ClientURL(true)}
		if _, err := deviceAt(s.disk(m)); err == nil {
			all = append(all, m)
		}
	}
	return all
}

func (s *site) subject() campaign.Subject {
	verb := s.desk.Verb
	return campaign.Subject{
		Client: s.client, Status: s.status, Faults: s.faults(),
		Isolate: campaign.Fault{Name: "cut off from raft", Strike: s.cutRaft},
		Restart: func() { s.Run("restart") },
		Changes: []campaign.Change{
			verb("restart", "restart"), verb("defragment", "defrag", "--timeout=30s"), verb("renew certificates", "certs", "rotate"),
			verb("take a snapshot", "backup", "now"),
			{Name: "change a flag and the size", Start: func(random *rand.Rand, _ v1alpha1.MemberStatus) {
				s.desk.Try([]string{"apply", "-f", s.spec([]int{3, 3, 5}[random.IntN(3)], random.IntN(2))})
			}},
			{Name: "rotate the CAs", Start: func(*rand.Rand, v1alpha1.MemberStatus) {
				s.desk.Try([]string{"certs", "rotate", "--ca", "--wait"}, []string{"certs", "rotate", "--finish"})
			}},
			{Name: "replace a member", Start: func(_ *rand.Rand, m v1alpha1.MemberStatus) { s.desk.Try([]string{"member", "replace", m.Name}) }},
			{Name: "drain a member", Start: func(_ *rand.Rand, m v1alpha1.MemberStatus) {
				s.desk.Try([]string{"member", "drain", m.Name, "--for=3s", "--timeout=10s"})
			}},
		},
	}
}
