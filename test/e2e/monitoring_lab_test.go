//go:build e2e && lab && linux

package e2e

import (
	"regexp"
	"testing"
)

func TestEveryAlertHasATestAndARunbook(t *testing.T) {
	const tests = "../../deploy/alerts_test.yaml"
	run(t, "promtool", "test", "rules", tests)
	cases, manual := readFile(t, tests), readFile(t, "../../docs/monitoring.md")
	for _, rule := range alertRules(t) {
		if !regexp.MustCompile(`alertname: ` + rule.Alert + `\s+exp_alerts:`).MatchString(cases) {
			t.Errorf("no test makes %s fire", rule.Alert)
		}
		if !regexp.MustCompile(`(?m)^### ` + rule.Alert + `$`).MatchString(manual) {
			t.Errorf("%s has no runbook", rule.Alert)
		}
	}
}
