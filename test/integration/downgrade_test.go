//go:build long

package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/local"
)

// etcd lets no release join while a downgrade is enabled.
func TestMemberLostDuringADowngradeIsReplaced(t *testing.T) {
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

func TestUpgradeFollowsADowngradeThatIsCalledOff(t *testing.T) {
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

func TestUpgradeAndDowngradeFailNoRequest(t *testing.T) {
	t.Parallel()
	// Each of these is spelled differently in some release on the way.
	const flags = "\netcd: {flags: {experimental-watch-progress-notify-interval: 5s, experimental-enable-lease-checkpoint: true}}"
	c, before := upWithReleases(t, "version: "+etcdbuild.V35+flags, etcdbuild.V35, etcdbuild.V36)
	allRun(t, before, etcdbuild.V35)
	check, traffic := c.Seed(), c.Load()

	c.Refused([]string{"apply", "-f", c.File("version: 3.7.4\netcd: {flags: {enable-v2: true}}")}, "spec.etcd.flags[enable-v2]", "etcd 3.6 removed")
	c.Refused([]string{"apply", "-f", c.File("version: 3.6.999")}, "spec.version", filepath.Join("3.6.999", "etcd"))
	path := c.Run("plan", "-f", c.File("version: "+etcdbuild.V37+flags))
	local.Says(t, path, "3.5.36 -> 3.6.17 -> 3.7.4", "only a downgrade leads back to 3.5", "only a downgrade leads back to 3.6")
	if restarts := strings.Count(path, ". restart "); restarts != 6 {
		t.Errorf("the plan has %d restarts:\n%s", restarts, path)
	}

	c.Apply("version: " + etcdbuild.V37 + flags)
	allRun(t, c.Status(), etcdbuild.V37)
	local.Says(t, c.Apply("version: "+etcdbuild.V36+flags), "downgrad")
	after := c.Status()
	allRun(t, after, etcdbuild.V36)
	traffic.MustBeClean()
	check()
	if after.ClusterID != before.ClusterID {
		t.Errorf("the cluster ID went from %s to %s", before.ClusterID, after.ClusterID)
	}
}
