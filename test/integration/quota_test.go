//go:build long || releases

package integration

import (
	"fmt"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/test/local"
)

func TestFullQuotaIsRepairedOrExplained(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "etcd: {quota: 16Mi}")
	check, client := c.Seed(), c.Client()
	writes := func() bool {
		_, err := client.Put(c.Context(), "/again", "")
		return err == nil
	}
	traffic := c.Load()
	fill(t, c, client, func(int) string { return "/churn" })
	c.Await("the alarm is raised", func(s local.Status) bool { return !s.Healthy() })
	c.AwaitHealthy()
	local.Eventually(t, "writes to be taken", writes)
	result := traffic.Finish()
	if result.Failed != result.Errors[rpctypes.ErrNoSpace.Error()] || result.LeaseExpired {
		t.Errorf("the repair cost more than the writes that etcd had no space for: %v", result)
	}

	// etcd grows its file ahead of need, so the first alarm may still leave room to be freed.
	live, full := 0, local.Status{}
	for round := 0; round == 0 || full.Healthy(); round++ {
		fill(t, c, client, func(int) string { live++; return fmt.Sprint("/live/", live) })
		c.Await("the alarm is raised", func(s local.Status) bool { return !s.Healthy() })
		full = c.Await("it is repaired, or says why not", func(s local.Status) bool { return s.Healthy() || s.Reason() == string(plan.ReasonQuotaFull) })
	}
	local.Says(t, full.Conditions[0].Message, "live data fills", "Raise spec.etcd.quota")
	c.Await("it names the prefix", func(s local.Status) bool {
		return strings.Contains(s.Conditions[0].Message, "What grew last is /live/")
	})
	c.Apply("etcd: {quota: 64Mi}")
	local.Eventually(t, "writes to be taken", writes)
	check()
}
