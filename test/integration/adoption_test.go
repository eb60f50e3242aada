//go:build long || ci

package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/local"
)

// oldCluster has some keys with a history, and returns their dump.
func oldCluster(t *testing.T, c *local.Cluster, size int, secure bool) (*local.Bare, *clientv3.Client, string) {
	t.Helper()
	old := local.NewBare(t, []string{must(local.Program()), "etcd"}, size, secure)
	old.Start()
	client := old.Client()
	for i := range 20 {
		must(client.Put(c.Context(), fmt.Sprint("/old/", i%15), fmt.Sprint(i)))
	}
	return old, client, c.DumpThrough(client, "/old/")
}

func awaitReason(c *local.Cluster, reason plan.Reason, phrase string) local.Status {
	return c.Await(fmt.Sprintf("it says %q", phrase), func(s local.Status) bool {
		return s.Reason() == string(reason) && strings.Contains(s.Conditions[0].Message, phrase)
	})
}

func newVoters(s local.Status) (endpoints []string) {
	for _, m := range s.Members {
		if m.ClientURL != "" && (m.Role == v1alpha1.RoleLeader || m.Role == v1alpha1.RoleFollower) {
			endpoints = append(endpoints, m.ClientURL)
		}
	}
	return endpoints
}

// takeOver moves the clients, finishes the adoption, and checks that nothing of the old cluster is left.
func takeOver(t *testing.T, c *local.Cluster, traffic *local.Traffic, joined local.Status, spec, keys string) {
	t.Helper()
	traffic.Client.SetEndpoints(newVoters(joined)...)
	c.Run("apply", "-f", c.File(spec))
	c.Await("the adoption is complete", func(s local.Status) bool {
		if endpoints := newVoters(s); len(endpoints) > len(traffic.Client.Endpoints()) {
			traffic.Client.SetEndpoints(endpoints...)
		}
		return s.Healthy()
	})
	traffic.MustBeClean()
	members := must(traffic.Client.MemberList(c.Context()))
	for _, m := range members.Members {
		if len(members.Members) != 3 || !strings.HasPrefix(m.PeerURLs[0], "https://") || !slices.Contains(c.Endpoints(), m.ClientURLs[0]) {
			t.Errorf("one of %d members is %v", len(members.Members), m)
		}
	}
	if got := c.Dump("/old/"); got != keys || c.Status().ClusterID != joined.ClusterID {
		t.Errorf("the keys are:\n%s\nthey were:\n%s", got, keys)
	}
}

func TestAdoptionOfAPlainCluster(t *testing.T) {
	t.Parallel()
	c := local.New(t)
	old, client, keys := oldCluster(t, c, 3, false)
	spec := func(mode string, endpoints ...string) string {
		return fmt.Sprintf("tls: {client: Disabled}\nadopt: {mode: %s, endpoints: [%s]}", mode, `"`+strings.Join(endpoints, `", "`)+`"`)
	}
	traffic := c.LoadThrough(client, load.Options{Writers: 16, Pause: pause})
	local.Says(t, c.Run("plan", "-f", c.File(spec("TakeOver", old.Endpoints()...))), "remove old/main-2", "cannot be abandoned")

	c.Start("-f", c.File(spec("TakeOver", old.Endpoints()[:2]...)))
	awaitReason(c, plan.ReasonAdoptionBlocked, "no endpoint leads to the member")
	c.Run("apply", "-f", c.File(spec("DryRun", old.Endpoints()...)))
	awaitReason(c, plan.ReasonAdoptionHeld, "nothing stands in the way")

	c.Run("apply", "-f", c.File(spec("Join", old.Endpoints()...)))
	awaitReason(c, plan.ReasonAdoptionHeld, "side by side")
	c.Run("apply", "-f", c.File(spec("Abandon", old.Endpoints()...)))
	awaitReason(c, plan.ReasonAdoptionHeld, "abandoned")
	if members := must(client.MemberList(c.Context())).Members; len(members) != 3 {
		t.Fatalf("after abandoning it has %v", members)
	}

	c.Run("apply", "-f", c.File(spec("Join", old.Endpoints()...)))
	takeOver(t, c, traffic, awaitReason(c, plan.ReasonAdoptionHeld, "side by side"), spec("TakeOver", old.Endpoints()...), keys)
}

// This is the shape of a kubeadm host: one member, with one CA for clients and peers.
func TestAdoptionOfASingleMemberWithTLS(t *testing.T) {
	t.Parallel()
	c := local.New(t)
	old, client, keys := oldCluster(t, c, 1, true)
	ca := pki.Dir(t.TempDir())
	if err := ca.Write(pki.Files{pki.TLSCert: old.Authority[pki.ClientCACert], pki.TLSKey: old.Authority[pki.ClientCAKey]}); err != nil {
		t.Fatal(err)
	}
	spec := func(mode string) string {
		return fmt.Sprintf("tls: {ca: %s}\nadopt: {mode: %s, endpoints: [%q], credentials: %s}", ca, mode, old.Endpoints()[0], old.Credentials())
	}
	traffic := c.LoadThrough(client, load.Options{Writers: 16, Pause: pause})
	c.Start("-f", c.File(spec("Join")))
	takeOver(t, c, traffic, awaitReason(c, plan.ReasonAdoptionHeld, "side by side"), spec("TakeOver"), keys)

	// The old CA has issued every client's certificate, and so must not stay the peers'.
	oldClient := must(pki.ClientTLS(old.Credentials()))
	oldClient.InsecureSkipVerify = true
	for _, m := range c.Status().Members {
		if ask(t, oldClient, addressOf(t, m).PeerURL()+"/version") == nil {
			t.Errorf("%s takes raft traffic from a client", m.Name)
		}
	}
}
