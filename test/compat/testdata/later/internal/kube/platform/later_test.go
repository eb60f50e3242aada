package platform

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/ledger"
)

// fakeAPI holds one ConfigMap.
type fakeAPI struct {
	client.Client
	stored corev1.ConfigMap
}

func (f *fakeAPI) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	f.stored.DeepCopyInto(into.(*corev1.ConfigMap))
	return nil
}

func (f *fakeAPI) Update(_ context.Context, from client.Object, _ ...client.UpdateOption) error {
	from.(*corev1.ConfigMap).DeepCopyInto(&f.stored)
	return nil
}

func TestLaterLedger(t *testing.T) {
	current := &member.Report{Capabilities: member.Capabilities}
	for says, report := range map[string]*member.Report{"agent on b.": {}, "no answer from b": nil, "<nil>": current} {
		api := &fakeAPI{stored: corev1.ConfigMap{Data: map[string]string{"ledger.json": `{"format":1,"homes":[{"name":"a"},{"name":"b"}]}`}}}
		p := &Platform{Options: Options{Live: api}, last: &snapshot{}}
		p.last.seen.Observation.Homes = []plan.Home{{Name: "a", Report: current}, {Name: "b", Report: report}}
		err := p.editLedger(t.Context(), func(l *ledger.Ledger) { l.Home("a").Later = true })
		stored, _ := ledger.Decode(&api.stored)
		if allowed := report == current; !strings.Contains(fmt.Sprint(err), says) || stored.Homes[0].Later != allowed || (stored.Format == member.ExactFormat) != allowed {
			t.Errorf("want %q: stored %+v, %v", says, stored, err)
		}
		// Once it is stored, the field holds up no other change.
		p.last.seen.Observation.Homes[1].Report = nil
		if err := p.editLedger(t.Context(), func(l *ledger.Ledger) { l.NextOrdinal++ }); err != nil {
			t.Error(err)
		}
	}
}
