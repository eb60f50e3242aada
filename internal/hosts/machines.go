package hosts

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

// minForReplacement is the fewest machines of which one can leave while two still hold the data.
const minForReplacement = 3

// SetMachines makes the listed machines the cluster's hosts. Others stay, as retiring, until their members have left.
func (r *Record) SetMachines(listed []Host) error {
	hosts := slices.Clone(r.Hosts)
	for i, host := range hosts {
		if !slices.ContainsFunc(listed, func(h Host) bool { return h.Name == host.Name }) {
			hosts[i].Retiring, hosts[i].Returning = true, false
		}
	}
	for n, want := range listed {
		switch i := slices.IndexFunc(hosts, func(h Host) bool { return h.Name == want.Name || h.Address == want.Address }); {
		case i < 0:
			hosts = append(hosts, want)
		case hosts[i].Name != want.Name:
			return fmt.Errorf("spec.hosts[%d].name: the machine at %s is named %s, and cannot be renamed; keep that name", n, want.Address.Client(), hosts[i].Name)
		case hosts[i].Address != want.Address:
			return fmt.Errorf("spec.hosts[%d].address: %s is at %s; to move the member, list the new address under a new name", n, want.Name, hosts[i].Address.Client())
		default:
			hosts[i].Zone, hosts[i].Retiring = want.Zone, hosts[i].Returning
		}
	}
	r.Hosts = hosts
	return nil
}

func (r *Record) staying() int {
	return len(slices.DeleteFunc(slices.Clone(r.Hosts), func(h Host) bool { return h.Retiring }))
}

// Replace marks a member as leaving. With no spare machine to go to, one on a machine leaves first and then joins again.
func (r *Record) Replace(name member.Name) error {
	switch host := r.Host(name); {
	case host == nil:
		return fmt.Errorf("there is no member %q", name)
	case !r.Dedicated || host.Retiring:
		host.Retiring = true
	case r.Founding == nil:
		return errors.New("the cluster has not been founded yet, so it has no member to replace")
	case r.staying() < len(r.Hosts):
		return errors.New("another member is leaving; wait until `quorate status` no longer shows it leaving")
	case len(r.Hosts) < minForReplacement:
		return fmt.Errorf("%s holds the only copy of the data; to move it, list another machine in its place in spec.hosts", name)
	default:
		host.Retiring, host.Returning = true, true
	}
	return nil
}

// readmit lets a machine whose member has left join again. Its data is set aside first, since the
// planner touches no other cluster's.
func (p *Platform) readmit(ctx context.Context, host Host) error {
	seen := p.Look(ctx, observe.Fresh)
	if home, _ := seen.Observation.Home(host.Name); home.Report != nil && home.Report.HasData {
		order := member.SetAsideOrder{Disk: home.Report.Disk, Members: plan.NewView(seen.Observation).Members}
		if err := agentapi.Send(ctx, seen.Agents[host.Name], agentapi.SetAside, order); err != nil {
			return err
		}
	}
	return p.change(ctx, func(record *Record) {
		if host := record.Host(host.Name); host != nil && host.Returning {
			host.Retiring, host.Returning = false, false
		}
	})
}
