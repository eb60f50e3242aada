//go:build e2e && soak && linux

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"filippo.io/age"
	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"

	remotecluster "quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/test/campaign"
	"quorate.dev/quorate/test/minio"
)

var (
	seed   = flag.Uint64("seed", 1, "the campaign's seed")
	faults = flag.Int("faults", 64, "how many faults the campaign strikes")
	shards = flag.String("shards", "", "a directory that keeps the seeds which have passed, so that they are not run again")
)

func TestCampaign(t *testing.T) {
	if campaign.Shards(*shards).Has("lab", *seed) {
		return
	}
	key, err := age.GenerateX25519Identity()
	must(t, err)
	c := newNamespace(t)
	c.storeSecret("store", key)
	// Five members must fit on three nodes.
	c.apply(fmt.Sprintf("shareNodes: true, backup: {url: %q, secretName: store}", minio.New(t, *minioProgram, clientHost).URL("main")))
	c.awaitReady()
	s := &siege{cluster: c, handle: c.open(), etcd: c.dial(), dataDirs: map[string]string{}}
	result := campaign.Run(t.Context(), campaign.Subject{
		Client: s.etcd, Status: s.look, Faults: s.faults(), Changes: s.changes(), Restart: c.restart,
		Isolate: s.onNode("cut off from raft", theLab.CutPeers, theLab.Heal),
	}, campaign.Options{Seed: *seed, Faults: *faults, Pace: 2 * time.Second, Patience: 8 * time.Minute})
	s.commands.Wait()
	if len(result.Violations) > 0 {
		t.Fatal(result)
	}
	t.Log(result)
	c.quorate("backup", "now")
	c.quorate("backup", "verify")
	if !t.Failed() {
		must(t, campaign.Shards(*shards).Keep("lab", result))
	}
}

// siege is a cluster under a campaign, whose faults overlap.
type siege struct {
	*cluster
	handle remotecluster.Handle
	etcd   *clientv3.Client
	// dataDirs is for wiping a volume while the API server is down.
	dataDirs map[string]string

	commands sync.WaitGroup
	running  atomic.Int64
	// lasting has an *overlap for each kind of fault and each node.
	lasting sync.Map
}

type overlap struct {
	sync.Mutex
	count int
}

func (s *siege) look(ctx context.Context) (status, error) {
	busy := s.running.Load() > 0
	document, err := s.handle.Get(ctx)
	if err != nil {
		return status{}, err
	}
	var endpoints []string
	for _, m := range document.Status.Members {
		endpoints = append(endpoints, m.ClientURL)
		var claim corev1.PersistentVolumeClaim
		if s.dataDirs[m.Name] == "" && s.read(m.Name, &claim) == nil && claim.Spec.VolumeName != "" {
			s.dataDirs[m.Name] = dataDirOf(&claim)
		}
	}
	if len(endpoints) > 0 && !slices.Equal(endpoints, s.etcd.Endpoints()) {
		s.etcd.SetEndpoints(endpoints...)
	}
	if busy {
		err = errors.New("a command is still running")
	}
	return document.Status, err
}

// hold begins a fault unless it is in force, and returns what ends it unless another still holds it.
func (s *siege) hold(key string, begin, end func(context.Context) error) func() {
	stored, _ := s.lasting.LoadOrStore(key, &overlap{})
	o := stored.(*overlap)
	step := func(by, actAt int, act func(context.Context) error) {
		o.Lock()
		defer o.Unlock()
		if o.count += by; o.count == actAt {
			if err := act(s.t.Context()); err != nil {
				s.t.Errorf("%s: %v", key, err)
			}
		}
	}
	step(1, 1, begin)
	return func() { step(-1, 0, end) }
}

func (s *siege) onNode(name string, begin, end func(context.Context, string) error) campaign.Fault {
	return campaign.Fault{Name: name, Strike: func(m memberStatus) func() {
		if m.Node == "" { // It is between two pods.
			return nil
		}
		return s.hold(name+" on "+m.Node,
			func(ctx context.Context) error { return begin(ctx, m.Node) }, func(ctx context.Context) error { return end(ctx, m.Node) })
	}}
}

func (s *siege) faults() []campaign.Fault {
	// A node that is off has nothing to kill.
	kill := func(name, process string, everywhere bool) campaign.Fault {
		return campaign.Fault{Name: name, Strike: func(m memberStatus) func() {
			for _, node := range theLab.Nodes() {
				if everywhere || node.Name == m.Node {
					_, _ = theLab.KillProcesses(node.Name, process)
				}
			}
			return nil
		}}
	}
	return []campaign.Fault{
		kill("kill -9 of etcd", "etcd", false), kill("kill -9 of every etcd", "etcd", true),
		kill("kill -9 of the agent", "quorate-agent", false), kill("kill -9 of the operator", "quorate", true),
		s.onNode("cut off from raft", theLab.CutPeers, theLab.Heal),
		s.onNode("partition", theLab.Partition, theLab.Heal),
		s.onNode("power-off", theLab.PowerOff, theLab.PowerOn),
		{Name: "API server outage", Strike: func(memberStatus) func() { return s.hold("outage", theLab.StopAPIServer, theLab.StartAPIServer) }},
		{Name: "deleted pod", Strike: func(m memberStatus) func() {
			s.background("kubectl", "delete", "pod", m.Name+"-0", "--wait=false")
			return nil
		}},
		{Name: "wiped volume", Destroys: true, Strike: func(m memberStatus) func() {
			if dir := s.dataDirs[m.Name]; dir != "" {
				_ = os.RemoveAll(dir) // What is written meanwhile is part of the fault.
			}
			return nil
		}},
	}
}

// background runs a command that may fail in a storm, and is then tried a few times more.
func (s *siege) background(program string, args ...string) {
	s.running.Add(1)
	s.commands.Go(func() {
		defer s.running.Add(-1)
		for range 3 {
			if _, err := s.try(program, args...); err == nil {
				return
			}
			time.Sleep(3 * time.Second)
		}
	})
}

func (s *siege) changes() []campaign.Change {
	verb := func(name string, args ...string) campaign.Change {
		return campaign.Change{Name: name, Start: func(*rand.Rand, memberStatus) { s.background("quorate", args...) }}
	}
	return []campaign.Change{
		verb("restart", "restart"), verb("defragment", "defrag", "--timeout=30s"), verb("renew certificates", "certs", "rotate"),
		verb("back up", "backup", "now"),
		{Name: "scale", Start: func(random *rand.Rand, _ memberStatus) {
			s.background("kubectl", "scale", "etcd/main", fmt.Sprint("--replicas=", 3+2*random.IntN(2)))
		}},
		{Name: "replace a member", Start: func(_ *rand.Rand, m memberStatus) { s.background("quorate", "member", "replace", m.Name) }},
		{Name: "drain a member", Start: func(_ *rand.Rand, m memberStatus) {
			s.background("quorate", "member", "drain", m.Name, "--for=5s", "--timeout=20s")
		}},
	}
}
