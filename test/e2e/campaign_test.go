//go:build e2e && soak && linux

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"sync"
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
	shards = flag.String("shards", "", "a directory that keeps the seeds which have passed")
)

func TestCampaign(t *testing.T) {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	c := newNamespace(t)
	c.storeSecret("store", key)
	// Five members must fit on three nodes.
	store := fmt.Sprintf("{url: %q, secretName: store}", minio.New(t, *minioProgram, clientHost).URL("main"))
	c.apply("shareNodes: true, backup: " + store)
	c.awaitReady()
	s := &siege{cluster: c, handle: c.open(), etcd: c.dial(), dataDirs: map[string]string{}, desk: c.desk("quorate"), admin: c.desk("kubectl")}
	inspector := campaign.Inspector{Client: s.etcd, Status: s.look, Leaks: s.leaks, Drill: func(use func(*clientv3.Client) error) error { return s.drill(store, use) }}
	result := campaign.Run(t.Context(), campaign.Subject{
		Client: s.etcd, Status: s.look, Faults: s.faults(), Changes: s.changes(), Restart: c.restart,
		Isolate: s.onNode("cut off from raft", theLab.CutPeers, theLab.Heal), Rewinds: s.rewinds(), Inspections: inspector.Inspections(),
	}, campaign.Options{Seed: *seed, Faults: *faults, Pace: 2 * time.Second, Patience: 8 * time.Minute, LargestValue: campaign.LargestValue})
	s.desk.Wait()
	s.admin.Wait()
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

	// People run quorate at desk, and kubectl at admin.
	desk, admin *campaign.Desk
	// lasting has an *overlap for each kind of fault and each node.
	lasting sync.Map
}

type overlap struct {
	sync.Mutex
	count int
}

func (s *siege) look(ctx context.Context) (status, error) {
	busy := errors.Join(s.desk.Idle(), s.admin.Idle())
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
	return document.Status, busy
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
			s.admin.Try([]string{"delete", "pod", m.Name + "-0", "--wait=false"})
			return nil
		}},
		{Name: "wiped volume", Destroys: true, Strike: s.loseVolume},
	}
}

func (s *siege) loseVolume(m memberStatus) func() {
	if dir := s.dataDirs[m.Name]; dir != "" {
		_ = os.RemoveAll(dir) // What is written meanwhile is part of the fault.
	}
	return nil
}
