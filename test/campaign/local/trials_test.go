//go:build e2e && soak

package local

import (
	"context"
	"fmt"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/campaign"
	"quorate.dev/quorate/test/local"
)

func (s *site) trials() []campaign.Trial {
	return []campaign.Trial{
		{Name: "a disk stays slow", Promise: campaign.Spared, Run: s.staySlow},
		{Name: "a link stays cut", Promise: campaign.Truthful, Run: s.stayCut},
		{Name: "ask for a restore in a pause, and forget it", Promise: campaign.NoLostWrite, Run: s.forgetARestore},
	}
}

// comesTo fails unless the status is soon as it should be.
func (s *site) comesTo(ctx context.Context, otherwise string, met func(local.Status) bool) error {
	return campaign.Soon(ctx, func(ctx context.Context) error {
		status, err := s.status(ctx)
		if err == nil && !met(local.Status{EtcdClusterStatus: status}) {
			err = fmt.Errorf("%s: %s", otherwise, status.Conditions[0].Message)
		}
		return err
	})
}

func (s *site) staySlow(ctx context.Context, voters []victim) error {
	slow := voters[0]
	defer slowDisk(s.t, s.disk(slow), 200*time.Millisecond)()
	return s.comesTo(ctx, slow.Name+" keeps its clients", func(now local.Status) bool {
		verdict := now.Member(slow.Name).Slow
		return verdict != nil && verdict.Shed && now.Leader != slow.Name
	})
}

func (s *site) stayCut(ctx context.Context, voters []victim) error {
	// A second look could come at a moment when no member answers.
	followers := local.Status{EtcdClusterStatus: v1alpha1.EtcdClusterStatus{Members: voters}}.Followers()
	if len(followers) < 2 {
		return fmt.Errorf("it is called healthy with the voters %+v", voters)
	}
	defer s.cutLink(followers[0], followers[1])()
	return s.comesTo(ctx, fmt.Sprintf("two of %d voters cannot reach each other, and it says", len(voters)), func(now local.Status) bool { return !now.Healthy() })
}

// forgetARestore leaves it to the audit to see whether the restore fired.
func (s *site) forgetARestore(ctx context.Context, voters []victim) error {
	now, err := s.client.Get(ctx, campaign.Prefix)
	if err != nil {
		return err
	}
	id := fmt.Sprint("at-", now.Header.Revision)
	spec := fmt.Sprintf("%s\nrestore: {id: %s, revision: %d}", s.specText(len(voters), 0), id, now.Header.Revision)
	s.Run("apply", "-f", s.File(spec+"\npaused: true"))
	_ = s.comesTo(ctx, "", func(now local.Status) bool { return now.Restore != nil && now.Restore.ID == id })
	s.Run("resume")
	return nil
}
