package cli

import (
	"cmp"
	"fmt"
	"slices"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/conditions"
	"quorate.dev/quorate/internal/core/forecast"
	"quorate.dev/quorate/internal/hosts/hostdir"
)

// zoneReport says where a document puts its members, and what the cluster survives once all are up.
func zoneReport(document *v1alpha1.EtcdCluster) (string, error) {
	running := document.DeepCopy()
	running.Spec.Paused, running.Spec.Replicas = nil, new(int32(len(document.Spec.Hosts)))
	preview, err := hostdir.PreviewNew(running)
	if err != nil {
		return "", err
	}
	var rows [][]string
	for _, home := range preview.Observation.Homes {
		rows = append(rows, []string{cmp.Or(string(home.Zone), "-"), string(home.Name), home.Address.Host})
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	after := forecast.Forecast(preview.Spec, preview.Observation).After
	_, zones := conditions.ZoneReport(after)
	return fmt.Sprintf("%s survives the loss of %s.\nZones: %s.\n\n%s\n", document.Name, display.Count(after.Members, "member"), zones,
		display.Table([]string{"ZONE", "MEMBER", "ADDRESS"}, rows)), nil
}
