package register

import (
	"errors"
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// minForReplacement is the fewest machines of which one can leave while two still hold the data.
const minForReplacement = 3

// SetMachines makes the listed machines the cluster's hosts. Others stay, as retiring, until their members have left.
func (r *Record) SetMachines(listed []plan.Entry) error {
	hosts := slices.Clone(r.Homes)
	for i, host := range hosts {
		if !slices.ContainsFunc(listed, func(h plan.Entry) bool { return h.Name == host.Name }) {
			hosts[i].Retiring, hosts[i].Returning = true, false
		}
	}
	for n, want := range listed {
		switch i := slices.IndexFunc(hosts, func(h plan.Entry) bool { return h.Name == want.Name || h.Address == want.Address }); {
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
	r.Homes = hosts
	return nil
}

// Replace marks a member as leaving. With no spare machine to go to, one on a machine leaves first and then joins again.
func (r *Record) Replace(name member.Name) error {
	switch host := r.Home(name); {
	case host == nil:
		return fmt.Errorf("there is no member %q", name)
	case !r.Dedicated || host.Retiring:
		host.Retiring = true
	case r.Founding == nil:
		return errors.New("the cluster has not been founded yet, so it has no member to replace")
	case slices.ContainsFunc(r.Homes, func(h plan.Entry) bool { return h.Retiring }):
		return errors.New("another member is leaving; wait until `quorate status` no longer shows it leaving")
	case len(r.Homes) < minForReplacement:
		return fmt.Errorf("%s holds the only copy of the data; to move it, list another machine in its place in spec.hosts", name)
	default:
		host.Retiring, host.Returning = true, true
	}
	return nil
}
