//go:build long || ci

package integration

import (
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

func TestAMinorUpgradeFailsNoRequest(t *testing.T) {
	t.Parallel()
	c, before := upWithReleases(t, "version: "+etcdbuild.V36, etcdbuild.V36)
	allRun(t, before, etcdbuild.V36)
	check, traffic := c.Seed(), c.Load()
	c.Apply("version: " + etcdbuild.V37)
	allRun(t, c.Status(), etcdbuild.V37)
	traffic.MustBeClean()
	check()
}
