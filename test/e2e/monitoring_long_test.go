//go:build e2e && long && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"testing"
	"time"
)

func TestPrometheusAnswersEveryQueryAndSeesNoGapInARollout(t *testing.T) {
	c := newCluster(t, "backup: {url: 'file:///var/lib/quorate/backups', verifyEvery: 1h, second: {url: 'file:///var/lib/quorate/second'}}")
	// It finds no primary, and has a standby's series all the same.
	c.named("orphan").apply("replicas: 1, standby: {}, backup: {url: 'file:///var/lib/quorate/backups'}")
	flow := c.traffic()
	startPrometheus(t)
	queries := dashboardQueries(c)
	for _, rule := range alertRules(t) {
		queries = append(queries, regexp.MustCompile(`\b(quorate|etcd)_\w+_\w+`).FindAllString(rule.Expr, -1)...)
	}
	eventually(t, "every query to have an answer", func() (err error) {
		for _, query := range queries {
			err = errors.Join(err, expectSeries(t, query))
		}
		time.Sleep(time.Second)
		return err
	})
	flow.expectClean()
	if expectSeries(t, `ALERTS{severity="critical", etcd_cluster!="orphan"}`) == nil {
		t.Error("a healthy cluster has a critical alert")
	}

	covered := meanwhile(t, func() error {
		return expectSeries(t, fmt.Sprintf(`max(quorate_cluster_healthy_voters{namespace=%q, etcd_cluster="main"}) == 3`, c.Namespace))
	})
	t.Cleanup(func() { must(t, installOperator()) })
	// The chart's own minReadySeconds, which the other tests do without.
	must(t, helmUpgrade("podAnnotations.rolled=yes"))
	for _, pod := range operatorPods(t) {
		eventually(t, "the new replica to be scraped", func() error { return expectSeries(t, fmt.Sprintf(`up{pod=%q} == 1`, pod.Name)) })
	}
	eventually(t, "the old replicas to be forgotten", func() error { return expectSeries(t, `count(quorate_operator_leader) == 2`) })
	covered()

	c.apply(missingImage)
	eventually(t, "an alert", func() error { return expectSeries(t, `ALERTS{alertname="QuorateStalled", reason="ImageUnusable"}`) })
}

func TestAnOutageOfTheAPIServerRestartsNothing(t *testing.T) {
	c := newCluster(t, "healing: {after: 10s}")
	before, operators := c.status(), operatorPods(t)
	untouched := c.samePods(before.Members...)
	flow := c.traffic()

	t.Cleanup(func() { must(t, theLab.StartAPIServer(context.WithoutCancel(t.Context()))) })
	must(t, theLab.StopAPIServer(t.Context()))
	holds(t, 2*time.Minute, func() (err error) {
		for _, pod := range operators {
			_, failed := fetch(t.Context(), "http://"+net.JoinHostPort(pod.Status.PodIP, "8080")+"/livez")
			err = errors.Join(err, failed)
		}
		time.Sleep(time.Second)
		return err
	})
	must(t, theLab.StartAPIServer(t.Context()))

	c.patch("healing: {after: 11s}")
	c.awaitReady()
	must(t, untouched())
	c.expectRestarted(before)
	for i, pod := range operatorPods(t) {
		if pod.UID != operators[i].UID || restarts(&pod) != restarts(&operators[i]) {
			t.Errorf("the operator's pod %s was restarted", operators[i].Name)
		}
	}
	c.restart()
	c.awaitRestarted(before)
	flow.expectClean()
}
