//go:build long

package sites

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/test/local"
)

func TestAStandbyFollowsAnUpgradeAndIsSwitchedToOnEachRelease(t *testing.T) {
	t.Parallel()
	s := directories(t)
	p := &pair{stores: s, t: t, primary: local.New(t), standby: local.New(t)}
	for i, c := range []*local.Cluster{p.primary, p.standby} {
		c.UseEtcd("3.5.36", "3.6.17")
		c.Start("-f", c.File([]func(...string) string{s.eastSpec, s.westSpec}[i]("version: 3.5.36")))
		c.AwaitHealthy()
	}
	roundTrip := func() {
		for range 2 {
			must(p.primary.Client().Compact(p.primary.Context(), write(p.primary, t, "compacted")))(t)
			awaitCopy(p.standby, write(p.primary, t, "followed"))
			want := p.primary.Dump("/key/")
			p.switchOver()
			mustHold(p.primary, t, want)
			mustAgree(p.primary, t)
			p.primary.AwaitHealthy()
		}
	}
	roundTrip()
	p.primary.Apply(s.eastSpec("version: 3.6.17"))
	behind := p.standby.Await("it asks for the version", func(now local.Status) bool { return now.Reason() == string(plan.ReasonStandbyFailing) })
	local.Says(t, meta.FindStatusCondition(behind.Conditions, v1alpha1.ConditionPromotable).Message, "raise spec.version")
	p.standby.Refused([]string{"promote", "--confirm", "main"}, "raise spec.version")
	p.standby.Run("apply", "-f", p.standby.File(s.westSpec("version: 3.6.17")))
	roundTrip()
	awaitCopy(p.standby, write(p.primary, t, "failed over"))
	p.standby.Run("promote", "--confirm", "main")
	mustAgree(p.standby, t)
}

func TestAStandbyIsScaledPausedAndStoppedAndKeepsItsCopies(t *testing.T) {
	t.Parallel()
	p := newPair(t, directories(t), "auth: {enabled: true, tokens: Simple, users: [{name: app, credential: Password, permissions: [{prefix: /}]}]}")
	spec := func(replicas int) string {
		return p.westSpec(fmt.Sprint("replicas: ", replicas), "auth: {enabled: true, tokens: Simple, users: [{name: app, credential: Password, permissions: [{prefix: /}]}]}")
	}
	for _, replicas := range []int{5, 1, 0, 3} {
		if p.standby.Apply(spec(replicas)); replicas > 0 && len(awaitCopy(p.standby, write(p.primary, t, "followed")).Members) != replicas {
			t.Errorf("it has not %d members", replicas)
		}
	}
	p.standby.Run("pause")
	awaitCopy(p.standby, write(p.primary, t, "followed in a pause"))
	p.standby.Refused([]string{"promote", "--confirm", "main"}, "paused")
	p.standby.Run("resume")

	// A token of etcd's names an entry of the old log, and its holder must not be kept waiting for that.
	password := strings.Trim(strings.TrimPrefix(strings.TrimPrefix(passwordOf(p.primary, t), "PASSWORD="), "app:"), `'"`)
	app := must(clientv3.New(clientv3.Config{Endpoints: slices.Concat(p.primary.Endpoints(), p.standby.Endpoints()), TLS: p.primary.TLS(), Username: "app", Password: password}))(t)
	defer app.Close()
	must(app.Put(p.primary.Context(), "/app", "before"))(t)
	p.switchOver()
	local.Eventually(t, "the user to go on", func() bool { _, err := app.Put(p.primary.Context(), "/app", "after"); return err == nil })
}

func TestADemotionIsRefusedBesideAFrozenMemberAndARotationIsFollowed(t *testing.T) {
	t.Parallel()
	p := newPair(t, directories(t))
	frozen := p.primary.Status().Followers()[0]
	p.primary.Signal(syscall.SIGSTOP, frozen.AgentPID, frozen.EtcdPID)
	p.primary.Refused([]string{"demote", "--confirm", "main"}, "every member must be healthy")
	p.primary.Signal(syscall.SIGCONT, frozen.AgentPID, frozen.EtcdPID)
	p.primary.AwaitHealthy()

	before := p.primary.TLS()
	p.primary.Run("certs", "rotate", "--ca", "--wait")
	p.primary.Run("certs", "rotate", "--finish", "--wait")
	awaitCopy(p.standby, write(p.primary, t, "under the new CA"))
	client := p.client()
	p.switchOver()
	must(client.Put(p.primary.Context(), "/new", ""))(t)
	if conn, err := (&tls.Dialer{Config: before}).DialContext(t.Context(), "tcp", strings.TrimPrefix(p.primary.Endpoints()[0], "https://")); err == nil {
		t.Errorf("the promoted site serves under the CA that was replaced: %v", conn.Close())
	}
}
