//go:build soak

package integration

import (
	"path/filepath"
	"strings"
	"testing"

	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/local"
)

func allRun(t *testing.T, s local.Status, version string) {
	t.Helper()
	for _, m := range s.Members {
		if m.Version != version {
			t.Errorf("%s runs %s, want %s", m.Name, m.Version, version)
		}
	}
}

// upWithReleases returns a healthy cluster that has the binaries of the given releases.
func upWithReleases(t *testing.T, spec string, releases ...string) (*local.Cluster, local.Status) {
	t.Helper()
	c := local.New(t)
	c.UseEtcd(releases...)
	c.Start("-f", c.File(spec))
	return c, c.AwaitHealthy()
}

func TestSoakUpgradeAndDowngradeFailNoRequest(t *testing.T) {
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
