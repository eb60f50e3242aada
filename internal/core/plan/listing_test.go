package plan_test

import (
	"slices"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

func TestAVoterThatFirstStartedAfterItsAdoptionIsListedUnderTLS(t *testing.T) {
	spec, seen := running(t)
	members := slices.Clone(seen.Homes[0].Report.Members)
	members[1].Listed = member.PlainURL(members[1].PeerURL)
	for _, home := range seen.Homes {
		home.Report.Members = members
	}
	expect(t, plan.Next(spec, seen).String(), "next: list m-1 under TLS")
}
