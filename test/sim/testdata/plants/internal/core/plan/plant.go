package plan

import (
	"os"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

var planted = map[string]planner{
	"a planner with no quorum check":     sickAtAnyCost,
	"members taken by number":            byNumber,
	"a planner that never promotes":      neverPromoting,
	"a removal with no drain":            neverDraining,
	"straight to the spec's version":     switchingTo(theSpecs),
	"no patch floors":                    switchingTo(theNextMinor),
	"a downgrade by swapping binaries":   swappingBinaries,
	"a rotation that waits for no files": editing(assumeFiles),
	"a rotation with no restarts":        editing(assumeLoaded),
	"every peer secured at once":         securingAll,
	"Join taken for TakeOver":            alwaysTakingOver,
	"scaling to zero in an adoption":     alwaysParking,
	"a slow leader is taken for none":    editing(goByHealth),
	"any demoted database will do": editing(func(r *member.Report, _ Observation) {
		if r.Demoted != nil {
			r.Demoted = &member.Demoted{Demotion: r.Demoted.Demotion, Index: 1}
		}
	}),
	"a restore that is never spent": forgettingRestores,
}[os.Getenv("PLANT")]

func Next(want Spec, seen Observation) Decision {
	if planted != nil {
		return planted(want, seen)
	}
	return NextOriginal(want, seen)
}

// sickAtAnyCost restarts an outdated member that does not serve, even one that the quorum needs.
func sickAtAnyCost(want Spec, seen Observation) Decision {
	for _, home := range seen.Homes {
		if state := home.State(); needsRestart(home) && (state == member.Isolated || state == member.CatchingUp) {
			return restarting(home)
		}
	}
	return NextOriginal(want, seen)
}

// byNumber is a StatefulSet's rolling update: from the highest ordinal down, each once the last is ready.
func byNumber(want Spec, seen Observation) Decision {
	for _, home := range slices.Backward(seen.Homes) {
		if !home.Report.Healthy() || home.Stopping || home.Report.Turn != "" {
			break
		}
		if needsRestart(home) {
			return restarting(home)
		}
	}
	return NextOriginal(want, seen)
}

func needsRestart(home Home) bool { return home.Drift == NeedsRestart && !home.Stopping }

func restarting(home Home) Decision {
	return Decision{Verdict: Act, Step: Restart{Name: home.Name, Instance: home.Instance}, Message: "restarting " + string(home.Name)}
}

// neverPromoting is perfectly safe, and of no use.
func neverPromoting(want Spec, seen Observation) Decision {
	decision := NextOriginal(want, seen)
	if step, ok := decision.Step.(ChangeMembership); ok && step.Order.Change == member.Promote {
		return Decision{Verdict: Wait, Message: "not promoting"}
	}
	return decision
}

type planner = func(Spec, Observation) Decision

func taking(step Step) Decision {
	return Decision{Verdict: Act, Step: step, Message: step.String()}
}

func changing(seen Observation, kind member.Change, id member.ID) Decision {
	view := NewView(seen)
	return taking(ChangeMembership{Leader: view.Leader.Name, Order: member.MembershipOrder{Change: kind, ID: id, Seen: view.Members}})
}

func neverDraining(want Spec, seen Observation) Decision {
	decision := NextOriginal(want, seen)
	if step, ok := decision.Step.(Drain); ok && !seen.Founding.Progress.Adopting {
		return changing(seen, member.Remove, step.ID)
	}
	return decision
}

// switchingTo replaces the release that a change of course leads to.
func switchingTo(choose func(planned, wanted string) string) planner {
	return func(want Spec, seen Observation) Decision {
		decision := NextOriginal(want, seen)
		if step, ok := decision.Step.(SetProgress); ok && step.From.Version != "" && step.To.Version != step.From.Version {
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
func editing(edit func(*member.Report, Observation)) planner {
	return func(want Spec, seen Observation) Decision {
		seen.Homes = slices.Clone(seen.Homes)
		for i, r := range seen.Reports() {
			if r != nil {
				seen.Homes[i].Report = new(*r)
				edit(seen.Homes[i].Report, seen)
			}
		}
		return NextOriginal(want, seen)
	}
}

func assumeFiles(r *member.Report, seen Observation) {
	r.Certificates.Issuance = seen.Rotation.Issuance
}

func assumeLoaded(r *member.Report, _ Observation) { r.Certificates.Unloaded = false }

// swappingBinaries takes the data to be readable by any release.
func swappingBinaries(want Spec, seen Observation) Decision {
	if founding := seen.Founding; founding != nil && !founding.Progress.Adopting && want.Version < founding.Progress.Version {
		return taking(SetProgress{Token: founding.Token, From: founding.Progress, To: Progress{Version: want.Version}})
	}
	return editing(func(r *member.Report, _ Observation) { r.StorageMinor = 0 })(want, seen)
}

func securingAll(want Spec, seen Observation) Decision {
	view := NewView(seen)
	if i := slices.IndexFunc(view.Members, member.Peer.Plain); i >= 0 && view.Leader != nil && !seen.Founding.Progress.Adopting {
		return changing(seen, member.Secure, view.Members[i].ID)
	}
	return NextOriginal(want, seen)
}

func alwaysTakingOver(want Spec, seen Observation) Decision {
	if want.Adoption == AdoptJoin {
		want.Adoption = AdoptTakeOver
	}
	return NextOriginal(want, seen)
}

func alwaysParking(want Spec, seen Observation) Decision {
	var awake []member.Name
	for _, home := range seen.Homes {
		if !home.Parked {
			awake = append(awake, home.Name)
		}
	}
	if want.Replicas == 0 && len(awake) > 0 {
		return taking(Park{Names: awake})
	}
	return NextOriginal(want, seen)
}

// forgettingRestores takes a request for a new one in each epoch.
func forgettingRestores(want Spec, seen Observation) Decision {
	if request := &want.Backups.Request; request.ID != "" && seen.Founding != nil {
		request.ID += string(seen.Founding.Token)
	}
	return NextOriginal(want, seen)
}

// goByHealth sees no leader where a member is not healthy, and seals nobody.
func goByHealth(r *member.Report, _ Observation) {
	if r.State == member.Isolated {
		r.Leader, r.LeaderFor, r.Capabilities = 0, time.Hour, nil
	}
}

func refusePaused(s *situation) *Decision {
	if os.Getenv("PLANT") == "a request outlasts a pause" {
		return nil
	}
	return refusePausedOriginal(s)
}

func refuseUnfitFlags(s *situation) *Decision {
	if os.Getenv("PLANT") == "flags are not checked" {
		return nil
	}
	return refuseUnfitFlagsOriginal(s)
}
