package sim_test

import (
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/core/quorum"
)

type planner = func(plan.Spec, plan.Observation) plan.Decision

func taking(step plan.Step) plan.Decision {
	return plan.Decision{Verdict: plan.Act, Step: step, Message: step.String()}
}

func change(seen plan.Observation, kind member.Change, id member.ID) plan.Decision {
	view := plan.NewView(seen)
	return taking(plan.ChangeMembership{Leader: view.Leader.Name, Order: member.MembershipOrder{Change: kind, ID: id, Seen: view.Members}})
}

func neverDraining(want plan.Spec, seen plan.Observation) plan.Decision {
	decision := plan.Next(want, seen)
	if step, ok := decision.Step.(plan.Drain); ok && !seen.Founding.Progress.Adopting {
		return change(seen, member.Remove, step.ID)
	}
	return decision
}

// switchingTo replaces the release that a change of course leads to.
func switchingTo(choose func(planned, wanted string) string) planner {
	return func(want plan.Spec, seen plan.Observation) plan.Decision {
		decision := plan.Next(want, seen)
		if step, ok := decision.Step.(plan.SetProgress); ok && step.From.Version != "" && step.To.Version != step.From.Version {
			step.To.Version = choose(step.To.Version, want.Version)
			decision.Step = step
		}
		return decision
	}
}

func theSpecs(_, wanted string) string { return wanted }

func theNextMinor(planned, wanted string) string {
	if planned == "3.5.36" && planned != wanted {
		return "3.6.17"
	}
	return planned
}

// editing has the planner believe something of every member.
func editing(edit func(*member.Report, plan.Observation)) planner {
	return func(want plan.Spec, seen plan.Observation) plan.Decision {
		seen.Homes = slices.Clone(seen.Homes)
		for i, r := range seen.Reports() {
			if r != nil {
				seen.Homes[i].Report = new(*r)
				edit(seen.Homes[i].Report, seen)
			}
		}
		return plan.Next(want, seen)
	}
}

func assumeFiles(r *member.Report, seen plan.Observation) {
	r.Certificates.Issuance = seen.Rotation.Issuance
}

func assumeLoaded(r *member.Report, _ plan.Observation) { r.Certificates.Unloaded = false }

// swappingBinaries takes the data to be readable by any release.
func swappingBinaries(want plan.Spec, seen plan.Observation) plan.Decision {
	if founding := seen.Founding; founding != nil && !founding.Progress.Adopting && want.Version < founding.Progress.Version {
		return taking(plan.SetProgress{Token: founding.Token, From: founding.Progress, To: plan.Progress{Version: want.Version}})
	}
	return editing(func(r *member.Report, _ plan.Observation) { r.StorageMinor = 0 })(want, seen)
}

func securingAll(want plan.Spec, seen plan.Observation) plan.Decision {
	view := plan.NewView(seen)
	if i := slices.IndexFunc(view.Members, member.Peer.Plain); i >= 0 && view.Leader != nil && !seen.Founding.Progress.Adopting {
		return change(seen, member.Secure, view.Members[i].ID)
	}
	return plan.Next(want, seen)
}

func anySecure(order member.MembershipOrder, self *member.Report, peers []*member.Report) error {
	if order.Change == member.Secure {
		return nil
	}
	return quorum.MayChange(order, self, peers)
}

func alwaysTakingOver(want plan.Spec, seen plan.Observation) plan.Decision {
	if want.Adoption == plan.AdoptJoin {
		want.Adoption = plan.AdoptTakeOver
	}
	return plan.Next(want, seen)
}

func alwaysParking(want plan.Spec, seen plan.Observation) plan.Decision {
	var awake []member.Name
	for _, home := range seen.Homes {
		if !home.Parked {
			awake = append(awake, home.Name)
		}
	}
	if want.Replicas == 0 && len(awake) > 0 {
		return taking(plan.Park{Names: awake})
	}
	return plan.Next(want, seen)
}
