package display

import (
	"strings"
	"testing"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func TestTheManifestOfOldSettingsRestsOnlyOnWhatWasRead(t *testing.T) {
	read := &member.OldSettings{Partial: true, QuotaBytes: 3 << 30, Flags: map[string]string{"max-txn-ops": "500"}}
	pending, keeps := &member.OldSettings{Pending: true}, []string{"quota: 3Gi", "max-txn-ops: "}
	for name, test := range map[string]struct {
		byAgent []*member.OldSettings
		want    []string
	}{
		"the last agent still reads":    {[]*member.OldSettings{read, pending}, keeps},
		"the first agent still reads":   {[]*member.OldSettings{pending, read}, keeps},
		"the last agent reaches nobody": {[]*member.OldSettings{read, nil}, keeps},
		"every agent still reads":       {[]*member.OldSettings{pending, pending}, []string{"still being read"}},
	} {
		preview := cluster.Preview{Proposed: &v1alpha1.EtcdCluster{}}
		preview.Spec.Runs.Version, preview.Spec.Runs.KeepHistory = "3.7.4", 1
		for _, settings := range test.byAgent {
			preview.Observation.Homes = append(preview.Observation.Homes, plan.Home{Report: &member.Report{Old: []member.Report{{Settings: settings}}}})
		}
		text, err := OldSettings(preview)
		if err != nil || strings.Contains(text, "compaction goes") {
			t.Errorf("%s: the error is %v, and it says:\n%s", name, err, text)
		}
		for _, want := range test.want {
			if !strings.Contains(text, want) {
				t.Errorf("%s: %q is not in:\n%s", name, want, text)
			}
		}
	}
}
