//go:build soak

package integration

import (
	"os"
	"slices"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/local"
)

// etcd lets no release join while a downgrade is enabled.
func TestSoakMemberLostDuringADowngradeIsReplaced(t *testing.T) {
	t.Parallel()
	c, _ := upWithReleases(t, "version: "+etcdbuild.V36, etcdbuild.V35, etcdbuild.V36)
	check := c.Seed()

	c.Run("apply", "-f", c.File("version: "+etcdbuild.V35))
	downgraded := func(m v1alpha1.MemberStatus) bool { return m.Version == etcdbuild.V35 }
	c.Await("a member is downgraded", func(s local.Status) bool { return slices.ContainsFunc(s.Members, downgraded) })
	c.Run("pause")
	midway := c.Await("every member serves", func(s local.Status) bool { return s.FaultTolerance == 1 && s.Leader != "" })
	if !slices.ContainsFunc(midway.Members, func(m v1alpha1.MemberStatus) bool { return !downgraded(m) }) {
		t.Fatal("the downgrade ended before it was paused")
	}
	lost := midway.Members[slices.IndexFunc(midway.Members, downgraded)]
	if err := os.RemoveAll(lost.DataDir); err != nil {
		t.Fatal(err)
	}
	c.Await("the loss is seen", func(s local.Status) bool { return s.FaultTolerance == 0 })
	c.Run("resume")
	allRun(t, c.AwaitHealthy(), etcdbuild.V35)
	check()
}

func TestSoakUpgradeFollowsADowngradeThatIsCalledOff(t *testing.T) {
	t.Parallel()
	c, _ := upWithReleases(t, "version: "+etcdbuild.V36, etcdbuild.V36, etcdbuild.V37)
	check, client := c.Seed(), c.Client()
	c.Run("pause")
	local.Eventually(t, "etcd to begin a downgrade", func() bool {
		_, err := client.Downgrade(c.Context(), clientv3.DowngradeEnable, "3.5")
		return err == nil
	})
	c.Run("apply", "-f", c.File("version: "+etcdbuild.V37))
	local.Says(t, c.Run("resume", "--wait"), "the spec no longer asks for etcd 3.5")
	allRun(t, c.AwaitHealthy(), etcdbuild.V37)
	check()
}
