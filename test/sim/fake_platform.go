package sim

import (
	"context"
	"slices"
	"time"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/platform"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

// fakeStore is the API server, or the record that hosts keep.
type fakeStore struct {
	spec fakeSpec
	plan.Roster
	// recordedAt is when the cluster's record last changed.
	recordedAt time.Duration
	authority  fakeAuthority
	rolledOut  member.Digest
	blockers   []plan.Blocker
	// shed is how many unready members the disruption budget allows for.
	shed int
}

// fakePlatform is a coordinator's way to Kubernetes, or to hosts.
type fakePlatform struct{ *coordinator }

// survey is one survey's reads, and the truth that the checks compare them with.
type survey struct {
	startedAt time.Duration
	spec      fakeSpec
	seen      plan.Observation
	homes     []*fakeHome
	template  fakeTemplate
}

func (s *survey) home(name member.Name) *fakeHome {
	return s.homes[slices.IndexFunc(s.homes, func(h *fakeHome) bool { return h.name == name })]
}

func (p fakePlatform) Survey(_ context.Context, freshness observe.Freshness) (coordinate.Survey, error) {
	s := &survey{startedAt: p.now, spec: p.store.spec}
	var stored fakeStore
	p.read(1, func(int) {
		stored = p.store
		stored.Homes = slices.Clone(stored.Homes)
		for _, entry := range stored.Homes {
			s.homes = append(s.homes, p.homeAt(entry.Address))
		}
	})
	s.template, s.seen = p.templateUnder(s.spec, stored.Founding), stored.Observed()
	if p.kubernetes {
		p.read(1, func(int) {
			for i, h := range s.homes {
				h.describe(&s.seen.Homes[i], s)
			}
			s.seen.Room, s.seen.Blockers = p.room(), p.store.blockers
		})
	}
	p.read(len(s.homes), func(i int) { s.seen.Homes[i].Report = s.homes[i].report(p.apiSide, freshness) })
	result := coordinate.Survey{Spec: s.spec.Spec, Observation: s.seen, Generation: s.spec.generation, Template: s.template.real()}
	result.Spec.Runs = result.Template
	if !p.kubernetes { // All that is known of a host comes from its agent.
		result = platform.Reconsider(result, &register.Record{
			Roster: stored.Roster, Dedicated: p.dedicated, Spec: result.Spec, Template: result.Template, Generation: result.Generation, RolledOut: stored.rolledOut,
		})
	}
	result.Observation.Rotation = stored.authority.rotation()
	s.seen, p.last = result.Observation, s
	return result, nil
}

// Align is the last call before a step is taken, and so is where steps are checked.
func (p fakePlatform) Align(_ context.Context, seen coordinate.Survey, step plan.Step) ([]plan.Blocker, error) {
	if step != nil {
		p.logf("%s: next: %s", p.name, step)
		p.lastAct = p.now
		p.checkStep(p.last, step)
	}
	if !p.kubernetes && seen.Generation == p.store.spec.generation && !slices.ContainsFunc(seen.Observation.Homes, func(h plan.Home) bool { return h.Drift != plan.Current }) {
		p.store.rolledOut = seen.Template.Digest()
	}
	if view := plan.NewView(seen.Observation); view.Leader != nil {
		p.store.shed = view.Shed()
	}
	// A template that a pod never took up is taken back after a revert.
	for _, h := range p.last.homes {
		if p.kubernetes && h.instance != "" && seen.Generation == p.store.spec.generation && drift(h.template, p.last.template) != plan.NeedsRestart {
			h.nextTemplate = h.template
		}
	}
	return nil, nil
}

func (p fakePlatform) UpdateRoster(_ context.Context, edit func(*plan.Roster)) error {
	s := p.last
	return p.change(func() error {
		before, known := p.store.Founding, len(p.store.Homes)
		if edit(&p.store.Roster); p.dedicated && len(p.store.Homes) > known {
			p.violate(HostsAreListed, "%s is to be made", p.store.Homes[known].Name)
		}
		for i := known; i < len(p.store.Homes); i++ {
			p.addHome(&p.store.Homes[i], s.spec, s.template)
		}
		for _, h := range p.homes {
			if entry := p.store.Home(h.name); entry != nil && entry.Claim == newClaim {
				entry.Claim, h.claimChanged = "", false
			}
		}
		if founding := p.store.Founding; founding != before {
			p.store.recordedAt = p.now
			if s.spec.Backups.Request.Recover && before != nil && founding.Token != before.Token {
				p.checkRecovery(s)
			}
			if p.pair != nil {
				p.enterRole(founding)
			} else {
				p.enterEpoch(founding.Token)
			}
		}
		return nil
	})
}

func (p fakePlatform) AdvanceRotation(_ context.Context, step plan.AdvanceRotation) error {
	return p.change(func() error { p.advanceRotation(step); return nil })
}

func (p fakePlatform) Inherit(_ context.Context, step plan.Inherit) error {
	return p.change(func() error {
		if p.store.authority.inherited != step.Inheritance.Mark {
			p.changeAuthority(func(a *fakeAuthority) { a.inherited = step.Inheritance.Mark })
		}
		return nil
	})
}

func (p fakePlatform) Restart(ctx context.Context, seen coordinate.Survey, step plan.Restart) error {
	// A patch that is newer than Quorate may have flags that it does not know.
	if template := p.last.template; template.misspelled() && template.release.patch != missingPatch {
		p.violate(MisspellingsAreCaught, "%s is restarted", step.Name)
	}
	if !p.kubernetes {
		return p.post(ctx, seen, coordinate.To(step.Name, agentapi.Restart, member.RestartOrder{Fence: seen.Fence(), Run: step.Instance, Template: seen.Template}))
	}
	template, lives := p.last.template, p.storm.fragile == 0 || p.oneIn(2)
	return p.onHomes(func(h *fakeHome) error { return h.restartPod(step, template, lives) }, step.Name)
}

func (p fakePlatform) Resize(_ context.Context, _ coordinate.Survey, step plan.Resize) error {
	memory := p.last.spec.template.memory
	return p.onHomes(func(h *fakeHome) error { h.resize(step, memory); return nil }, step.Name)
}

func (p fakePlatform) Discard(_ context.Context, name member.Name) error {
	return p.onHomes(func(h *fakeHome) error { h.discard(); return nil }, name)
}

func (p fakePlatform) Park(ctx context.Context, seen coordinate.Survey, names []member.Name) error {
	if p.kubernetes {
		return p.onHomes(func(h *fakeHome) error { h.park(); return nil }, names...)
	}
	return p.post(ctx, seen, coordinate.ToAll(names, agentapi.Shutdown, member.ShutdownOrder{Fence: termless(seen), Keep: true})...)
}

func (p fakePlatform) Wake(ctx context.Context, seen coordinate.Survey, names []member.Name) error {
	if p.kubernetes {
		return p.onHomes(func(h *fakeHome) error { h.parked = false; h.respawn(); return nil }, names...)
	}
	return p.post(ctx, seen, coordinate.ToAll(names, agentapi.Wake, member.WakeOrder{Fence: termless(seen)})...)
}

func termless(seen coordinate.Survey) member.Fence {
	return member.Fence{Epoch: seen.Fence().Epoch, Generation: seen.Generation}
}

func (p fakePlatform) onHomes(do func(*fakeHome) error, names ...member.Name) error {
	var calls []call
	for _, name := range names {
		h := p.last.home(name)
		calls = append(calls, func(answer func(error)) {
			if h.discarded {
				answer(errSilent)
			} else {
				answer(do(h))
			}
		})
	}
	return p.write(calls...)
}

func (w *world) room() map[member.Zone]bool {
	room := map[member.Zone]bool{}
	for _, node := range w.nodes {
		if !node.dead {
			room[node.zone] = room[node.zone] || node.home == nil
		}
	}
	return room
}
