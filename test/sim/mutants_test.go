package sim_test

import (
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/test/sim"
)

// patience is how many seeds the simulator gets to find a mutant.
const patience = 400

func TestMutantsAreFound(t *testing.T) {
	t.Parallel()
	for _, mutant := range []struct {
		name   string
		mutate func(*sim.Policy)
		breaks sim.Invariant
		// first is a seed that found it once. If it no longer does, the search only takes longer.
		first uint64
	}{
		{"turns with no quorum check", func(p *sim.Policy) { p.MayLeave = onlyExclusive }, sim.StopKeepsQuorum, 2},
		{"a planner with no quorum check", func(p *sim.Policy) { p.Next = sickAtAnyCost }, sim.PlanKeepsQuorum, 13},
		{"members taken by number", func(p *sim.Policy) { p.Next = byNumber }, sim.SickFirst, 19},
		{"an empty disk that founds by itself", func(p *sim.Policy) { p.GrantItself = initialCluster }, sim.EmptyDiskWaits, 2},
		{"turns skipped", func(p *sim.Policy) { p.MayLeave = ignoringTurns }, sim.StopKeepsQuorum, 9},
		{"a planner that never promotes", func(p *sim.Policy) { p.Next = neverPromoting }, sim.Settles, 1},
		{"a removal with no drain", func(p *sim.Policy) { p.Next = neverDraining }, sim.DrainBeforeRemove, 1},
		{"straight to the spec's version", func(p *sim.Policy) { p.Next = switchingTo(theSpecs) }, sim.OneMinorAtATime, 148},
		{"no patch floors", func(p *sim.Policy) { p.Next = switchingTo(theNextMinor) }, sim.FloorFirst, 30},
		{"a downgrade by swapping binaries", func(p *sim.Policy) { p.Next = swappingBinaries }, sim.DataStaysReadable, 17},
		{"a join during a downgrade", func(p *sim.Policy) { p.EndsDowngradeToAdd = false }, sim.Settles, 54},
		{"a rotation that waits for no files", func(p *sim.Policy) { p.Next = editing(assumeFiles) }, sim.PeersTrustEachOther, 23},
		{"a rotation with no restarts", func(p *sim.Policy) { p.Next = editing(assumeLoaded) }, sim.PeersTrustEachOther, 12},
		{"every peer secured at once", func(p *sim.Policy) { p.Next, p.MayChange = securingAll, anySecure }, sim.PeersCanDial, 8},
		{"Join taken for TakeOver", func(p *sim.Policy) { p.Next = alwaysTakingOver }, sim.OldMembersStay, 10},
		{"scaling to zero in an adoption", func(p *sim.Policy) { p.Next = alwaysParking }, sim.OldMembersKeepQuorum, 17},
	} {
		t.Run(mutant.name, func(t *testing.T) {
			t.Parallel()
			policy := sim.Product()
			mutant.mutate(&policy)
			for seed := mutant.first; seed < mutant.first+patience; seed++ {
				result := sim.Run(seed, policy)
				if result.Violation == nil || result.Violation.Invariant != mutant.breaks {
					continue
				}
				if violation := sim.Run(seed, sim.Product()).Violation; violation != nil {
					t.Errorf("the seed fails with no mutant too: %v", violation)
				}
				if report := result.String(); !strings.Contains(report, "coordinator 1: next: ") || !strings.Contains(report, "\nseed ") {
					t.Errorf("the report lacks the timeline or the seed:\n%s", report)
				}
				t.Log(result.Violation)
				return
			}
			t.Errorf("none of %d seeds breaks %q", patience, mutant.breaks)
		})
	}
}

// onlyExclusive lets members leave one at a time, however many are down.
func onlyExclusive(_ *member.Report, peers []*member.Report) error { return quorum.Exclusive(peers) }

// ignoringTurns counts the healthy voters, and pays no heed to who else is about to leave.
func ignoringTurns(self *member.Report, peers []*member.Report) error {
	for _, peer := range peers {
		if peer != nil {
			peer.Turn = ""
		}
	}
	return quorum.MayLeave(self, peers)
}

// sickAtAnyCost restarts an outdated member that does not serve, even one that the quorum needs.
func sickAtAnyCost(want plan.Spec, seen plan.Observation) plan.Decision {
	for _, home := range seen.Homes {
		if state := home.State(); outdated(home) && (state == member.Isolated || state == member.CatchingUp) {
			return restart(home)
		}
	}
	return plan.Next(want, seen)
}

// byNumber is a StatefulSet's rolling update: from the highest ordinal down, each once the last is ready.
func byNumber(want plan.Spec, seen plan.Observation) plan.Decision {
	for _, home := range slices.Backward(seen.Homes) {
		if !home.Report.Healthy() || home.Stopping || home.Report.Turn != "" {
			break
		}
		if outdated(home) {
			return restart(home)
		}
	}
	return plan.Next(want, seen)
}

func outdated(home plan.Home) bool { return home.Drift == plan.NeedsRestart && !home.Stopping }

func restart(home plan.Home) plan.Decision {
	return plan.Decision{Verdict: plan.Act, Step: plan.Restart{Name: home.Name, Instance: home.Instance}, Message: "restarting " + string(home.Name)}
}

// initialCluster is a fixed --initial-cluster with --initial-cluster-state=new.
func initialCluster(founding *plan.ClusterRecord, disk member.DiskID) *member.Grant {
	if founding == nil {
		return nil
	}
	grant := &member.Grant{Disk: disk, Token: founding.Token}
	for _, founder := range founding.Founders {
		grant.Members = append(grant.Members, member.Peer{Name: founder.Name, PeerURL: founder.PeerURL})
	}
	return grant
}

// neverPromoting is perfectly safe, and of no use.
func neverPromoting(want plan.Spec, seen plan.Observation) plan.Decision {
	decision := plan.Next(want, seen)
	if step, ok := decision.Step.(plan.ChangeMembership); ok && step.Order.Change == member.Promote {
		return plan.Decision{Verdict: plan.Wait, Message: "not promoting"}
	}
	return decision
}
