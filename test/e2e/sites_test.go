//go:build e2e && backup && linux

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/campaign"
	"quorate.dev/quorate/test/local"
	"quorate.dev/quorate/test/minio"
)

// sites are a primary in the lab and a standby on hosts. Each has a MinIO, which takes only its own credentials.
type sites struct {
	lab        *cluster
	hosts      *local.Cluster
	labs, own  *minio.Server
	everywhere *clientv3.Client
}

func newSites(t *testing.T) sites {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	s := sites{lab: newNamespace(t), labs: minio.NewFor(t, *minioProgram, clientHost, "lab-user"), own: minio.NewFor(t, *minioProgram, clientHost, "hosts-user")}
	keyed := map[string]string{"age.key": key.String()}
	for name, server := range map[string]*minio.Server{"lab": s.labs, "hosts": s.own} {
		must(t, kube.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.lab.Namespace, Name: name}, StringData: server.Secrets(keyed)}))
	}
	const auth = "auth: {users: [{name: word, credential: Password, permissions: [{prefix: /}]}]}"
	s.lab.apply(fmt.Sprintf("%s, backup: {url: %q, secretName: lab, interval: 1s, recipients: [%s], second: {url: %q, secretName: hosts}}",
		auth, s.labs.URL("main"), key.Recipient(), s.own.URL("main")))
	s.lab.awaitReady()

	quorate, err := filepath.Abs(*program)
	must(t, err)
	s.hosts = local.Installed(t, quorate)
	s.hosts.Start("-f", s.hosts.File(fmt.Sprintf("%s\nstandby: {}\nbackup: {url: %q, secretDir: %q, interval: 1s, recipients: [%s], second: {url: %q, secretDir: %q}}",
		auth, s.own.URL("main"), minio.SecretDir(t, s.own.Secrets(keyed)), key.Recipient(), s.labs.URL("main"), minio.SecretDir(t, s.labs.Secrets(keyed)))))
	s.hosts.AwaitHealthy()

	secret := get[corev1.Secret](s.lab, s.lab.Client())
	config, err := pki.ClientTLS(pki.Files(secret.Data))
	must(t, err)
	s.everywhere = local.DialSites(t, append(s.hosts.Endpoints(), string(secret.Data[manifest.EndpointsKey])), config)
	return s
}

func (s sites) inLab(args ...string) string { return s.lab.quorate(append(args, "main")...) }

func tokenIn(t *testing.T, output string) string {
	var demoted status
	must(t, json.Unmarshal([]byte(output), &demoted))
	return demoted.Standby.Token
}

func TestTenSwitchoversBetweenTheLabAndHostsLoseNothing(t *testing.T) {
	s := newSites(t)
	finish := campaign.AcrossSites(s.everywhere, 1)
	events := s.everywhere.Watch(t.Context(), "/round", clientv3.WithRev(1))
	runs := []func(...string) string{s.inLab, s.hosts.Run}
	for round := range 20 {
		from, to := runs[round%2], runs[(round+1)%2]
		if round%2 == 0 {
			s.hosts.AwaitHealthy()
			s.lab.awaitReady()
		} else {
			s.lab.awaitCondition(v1alpha1.ConditionPrimaryHeard, metav1.ConditionTrue, "")
			s.lab.await("three copies", func(now status) bool { return isReady(now) && now.Standby.Copies == 3 })
		}
		lease, err := s.everywhere.Grant(t.Context(), 5)
		must(t, err)
		began, stopRenewing := time.Now(), local.Renew(t.Context(), s.everywhere, lease.ID)
		to("promote", "--token", tokenIn(t, from("demote", "--confirm", "main", "-o", "json")))
		eventually(t, "a write", func() error {
			_, err := s.everywhere.KeepAliveOnce(t.Context(), lease.ID)
			return errors.Join(err, put(s.everywhere, "/other", ""))
		})
		stopRenewing()
		t.Logf("switchover %d took %s", round+1, time.Since(began).Round(100*time.Millisecond))
		must(t, put(s.everywhere, "/round", fmt.Sprint(round)))
		if seen := <-events; len(seen.Events) != 1 || string(seen.Events[0].Kv.Value) != fmt.Sprint(round) {
			t.Fatalf("in round %d the watch gave %+v", round, seen)
		}
	}
	result := finish(t.Context(), patience)
	if t.Logf("%d calls were acknowledged, and %d failed", result.Acknowledged, result.Failed); len(result.Violations) > 0 {
		t.Error(result.Violations)
	}
	word, err := s.lab.dialAs("word")
	must(t, err)
	must(t, put(word, "/other", ""))
}

func TestAFailoverToHostsAndBackToTheLab(t *testing.T) {
	s := newSites(t)
	revision := s.lab.set("kept")
	s.hosts.Await("it has the write", func(now local.Status) bool { return now.Standby.Revision >= revision })
	s.labs.Stop()
	s.hosts.Await("the lab's store is missed", func(now local.Status) bool { return now.Standby.Unread != "" })
	s.hosts.Run("promote", "--confirm", "main")
	began := time.Now()
	s.lab.awaitStall("Fenced")
	t.Logf("the lab was fenced %s later", time.Since(began).Round(100*time.Millisecond))
	contains(t, s.inLab("demote", "--confirm", "main"), "a successor had taken the cluster's place")

	answer, err := s.everywhere.Put(t.Context(), "/key", "on hosts")
	must(t, err)
	s.lab.awaitCondition(v1alpha1.ConditionPromotable, metav1.ConditionTrue, "3 of 3")
	eventually(t, "the lab to have the write", func() error {
		if text, _ := s.lab.try("quorate", "status", "main"); !strings.Contains(text, fmt.Sprint("on 3 members, at revision ", answer.Header.Revision)) {
			return errors.New(text)
		}
		return nil
	})
	s.hosts.Kill()
	contains(t, s.inLab("promote", "--dry-run"), fmt.Sprint("after revision ", answer.Header.Revision))
	s.inLab("promote", "--confirm", "main")
	s.lab.awaitReady()
	s.lab.expectValue("on hosts", answer.Header.Revision)
}
