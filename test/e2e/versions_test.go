//go:build e2e && long && linux

package e2e

import (
	"testing"
)

const olderEtcd = "3.6.17"

func TestAMinorUpgradeFailsNoRequest(t *testing.T) {
	t.Parallel()
	must(t, theLab.ImportEtcd(t.Context(), olderEtcd))
	c := newCluster(t, "version: "+olderEtcd)
	before, kept, flow := c.status(), c.remember(), c.traffic()
	c.apply("version: 3.7.4")
	if after := c.awaitRestarted(before); before.Version != olderEtcd || after.Version != "3.7.4" {
		t.Errorf("the version went from %s to %s", before.Version, after.Version)
	}
	flow.expectClean()
	kept()
}
