package campaign

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
)

func TestAnInspectionWaitsLongerOnlyForADrainedMember(t *testing.T) {
	const patience = 4 * time.Minute
	for name, member := range map[string]struct {
		drainedFor, silentFor time.Duration
		passes                bool
	}{
		"slow for a second time": {68 * time.Second, 70 * time.Second, true},
		"silent for no reason":   {0, 70 * time.Second, false},
		"silent after its drain": {10 * time.Second, 3 * time.Minute, false},
		"drained for good":       {time.Hour, time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				began := time.Now()
				fake := Inspector{Status: func(context.Context) (v1alpha1.EtcdClusterStatus, error) {
					status := v1alpha1.EtcdClusterStatus{Members: []v1alpha1.MemberStatus{{State: "Serving"}}}
					if time.Since(began) < member.drainedFor {
						status.Members[0].State = "Maintenance"
					}
					return status, nil
				}}
				err := fake.soonOfAll(ctx, func(context.Context) error {
					if time.Since(began) < member.silentFor {
						return errors.New("no answer")
					}
					return nil
				})
				if (err == nil) != member.passes {
					t.Errorf("after %s, the inspection gave %v", time.Since(began), err)
				}
			})
		})
	}
}
