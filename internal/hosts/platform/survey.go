package platform

import (
	"context"

	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

// maxHops bounds the search for the newest record, each of which may name other hosts.
const maxHops = 4

// Look surveys the cluster under the newest record that any agent has. It changes nothing, and needs no majority.
func (p *Platform) Look(ctx context.Context, freshness observe.Freshness) coordinate.Survey {
	for hop := 1; ; hop++ {
		known := p.Known()
		survey := p.homes(known.Record)
		survey.Collect(ctx, freshness)
		for _, home := range survey.Observation.Homes {
			if hop < maxHops && home.Report != nil && p.mayLearnFrom(home.Report) {
				p.Fetch(ctx, home.Address)
			}
		}
		if !p.Known().Supersedes(known) {
			return Reconsider(survey, known.Record)
		}
	}
}

func (p *Platform) mayLearnFrom(report *member.Report) bool {
	known, held := p.Known(), register.Ballot(report.Record)
	return held > known.Accepted || held == known.Accepted && known.Record.Stripped() != nil
}

// Survey implements coordinate.Platform. A fresh survey rests on a record that a majority have stored:
// one that only some hold may yet be overwritten.
func (p *Platform) Survey(ctx context.Context, freshness observe.Freshness) (coordinate.Survey, error) {
	survey := p.Look(ctx, freshness)
	if freshness == observe.Cached || p.Chosen(p.holders(survey)) {
		return survey, nil
	}
	chosen, err := p.Update(ctx, func(*register.Record) error { return nil })
	if err != nil {
		return coordinate.Survey{}, err
	}
	survey = p.homes(&chosen)
	survey.Collect(ctx, freshness)
	return Reconsider(survey, &chosen), nil
}

// holders are the agents that report the known copy.
func (p *Platform) holders(survey coordinate.Survey) map[member.Address]register.Life {
	holders := map[member.Address]register.Life{}
	for _, home := range survey.Observation.Homes {
		if home.Report != nil && p.Known().Accepted != 0 && register.Ballot(home.Report.Record) == p.Known().Accepted {
			holders[home.Address] = register.Life(home.Report.Life)
		}
	}
	return holders
}

func (p *Platform) homes(record *register.Record) coordinate.Survey {
	survey := coordinate.Survey{Agents: map[member.Name]agentapi.Agent{}}
	for _, host := range record.Homes {
		survey.Observation.Homes = append(survey.Observation.Homes, plan.Home{Name: host.Name, Address: host.Address})
		survey.Agents[host.Name] = p.pool.At(host.Address.Agent())
	}
	return survey
}

// Reconsider sets a survey's reports against a record, which may be one that is only proposed.
func Reconsider(survey coordinate.Survey, record *register.Record) coordinate.Survey {
	seen := survey.Observation
	survey.Spec, survey.Template, survey.Generation = record.Spec, record.Founding.Template(record.Template), record.Generation
	survey.Spec.Runs, survey.Observation = survey.Template, record.Observed()
	survey.Observation.Rotation, survey.Observation.Listed = record.Rotation, record.Dedicated
	wanted := survey.Template.Digest()
	for i := range survey.Observation.Homes {
		home := &survey.Observation.Homes[i]
		home.Node = home.Address.Host
		running := record.RolledOut
		if before, _ := seen.Home(home.Name); before.Report != nil {
			home.Report, home.Instance, home.Parked = before.Report, before.Report.Run, before.Report.State == member.Stopped
			running = before.Report.Template
		}
		// An empty disk has no template: it gets the current one with its grant.
		if running != wanted && (running != "" || home.Report == nil && record.Founding != nil) {
			home.Drift = plan.NeedsRestart
		}
	}
	survey.Observation.Blockers = skewBlockers(survey, record)
	return survey
}
