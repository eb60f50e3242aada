//go:build e2e && lab && linux

package e2e

import (
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

func TestMembersRecoverWithNoOperator(t *testing.T) {
	c := newCluster(t, "selfHosted: true")
	before, kept := c.status(), c.remember()
	startOperator := stopOperator(t)
	listed := meanwhile(t, func() error {
		err := c.hasEndpoints(c.Client(), 3)
		for _, m := range before.Members {
			err = errors.Join(err, c.hasEndpoints(m.Name, 1))
		}
		return err
	})
	etcd := c.dial()
	// The death of an agent takes its etcd and its container with it.
	for _, victim := range []string{"etcd", "quorate-agent"} {
		if killed := killEverywhere(t, victim); killed != 3 {
			t.Fatalf("killed %d of %s, want 3", killed, victim)
		}
		eventually(t, "every member to serve", func() error {
			err := put(etcd, "after", victim)
			for _, m := range before.Members {
				_, unready := fetch(t.Context(), m.ProbeURL+"/readyz")
				err = errors.Join(err, unready)
			}
			return err
		})
	}
	listed()

	// What the operator last stored is green, and must not be believed.
	output, err := c.try("quorate", "status")
	if contains(t, output, "the operator is not running", "Serving"); exitCode(err) != 1 {
		t.Errorf("status with no operator: %v, want exit code 1", err)
	}
	startOperator()
	c.awaitRestarted(before)
	kept()
}

func TestABootstrappingMemberIsReachableAndUnready(t *testing.T) {
	c := newCluster(t, "")
	before := c.status()
	lonely := before.Members[0]
	var heals []func()
	for _, m := range before.Members[1:] {
		heals = append(heals, breakNode(t, m.Node, theLab.CutPeers, theLab.Heal))
	}
	_, err := theLab.KillProcesses(lonely.Node, "etcd")
	must(t, err)
	c.awaitState(lonely.Name, member.Bootstrapping)
	c.awaitEndpoints(c.Client(), 0)
	if podIsReady(c.pod(lonely.Name)) {
		t.Error("the pod of a bootstrapping member is ready")
	}
	peerAddress := strings.TrimPrefix(c.Address(member.Name(lonely.Name)).PeerURL(), "https://")
	conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(t.Context(), "tcp", peerAddress)
	must(t, err)
	must(t, conn.Close())
	output, err := c.try("quorate", "status")
	if contains(t, output, "Bootstrapping"); exitCode(err) != 2 {
		t.Errorf("status with no quorum: %v, want exit code 2", err)
	}

	for _, heal := range heals {
		heal()
	}
	c.awaitReady()
	c.expectRestarted(before, lonely.Name) // Lost quorum restarts nobody.
}

func TestKillingTheOperatorOnlyDelaysARollout(t *testing.T) {
	c := newCluster(t, "")
	before := c.status()
	flow := c.traffic()
	oneDown := meanwhile(t, atMostOneDown(t.Context(), before.Members))
	c.restart()
	c.await("a member to drain", func(s status) bool { return s.ReadyReplicas == 2 })
	if killEverywhere(t, "quorate") == 0 {
		t.Fatal("no operator was killed")
	}
	order := restarted(before, c.awaitRestarted(before))
	oneDown()
	flow.expectClean()
	if order[2] != before.Leader {
		t.Errorf("restarted %v, though %s led", order, before.Leader)
	}
}
