package hostdir

import (
	"cmp"
	"errors"
	"strings"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/platform"
	"quorate.dev/quorate/internal/hosts/register"
)

// Machine is the record's form of a listed host. Its default name depends on the document alone, so
// that files rendered at any time agree with what `apply` stores.
func Machine(clusterName string, listed v1alpha1.Host) plan.Entry {
	address := strings.NewReplacer(".", "-", ":", "-").Replace(listed.Address)
	return plan.Entry{
		Name:    member.Name(cmp.Or(listed.Name, resolve.Prefix(clusterName+"-"+address))),
		Address: member.Address{Host: listed.Address, Port: cmp.Or(int(listed.Port), member.DefaultPort)},
		Zone:    member.Zone(listed.Zone),
	}
}

func checkKind(record *register.Record, document *v1alpha1.EtcdCluster) error {
	switch listed := document.Spec.Dedicated(); {
	case listed && !record.Dedicated:
		return errors.New("spec.hosts: this is a local cluster, which cannot move to other machines; use `quorate hosts render` with another --dir")
	case !listed && record.Dedicated:
		return errors.New("spec.hosts: this cluster runs on dedicated machines, and the file lists none; list them")
	}
	return nil
}

func storeMachines(record *register.Record, document *v1alpha1.EtcdCluster) error {
	if !document.Spec.Dedicated() {
		return nil
	}
	// The list alone says where members are, and one that stays down has no spare machine to go to.
	record.Dedicated, record.Spec.Pinned, record.Spec.HealAfter = true, false, 0
	var listed []plan.Entry
	for _, host := range document.Spec.Hosts {
		listed = append(listed, Machine(document.Name, host))
	}
	return record.SetMachines(listed)
}

// PreviewNew is what the planner would be given for a cluster that does not exist yet.
func PreviewNew(document *v1alpha1.EtcdCluster) (cluster.Preview, error) {
	if !document.Spec.Dedicated() {
		spec := resolve.Spec(document)
		spec.Runs = resolve.Template(document)
		return cluster.Preview{Proposed: document, Spec: spec}, nil
	}
	record := &register.Record{}
	if _, err := storeDocument(record, document); err != nil {
		return cluster.Preview{}, err
	}
	survey := platform.Reconsider(coordinate.Survey{}, record)
	imagineBooted(survey.Observation, &register.Record{})
	return cluster.Preview{Proposed: document, Spec: survey.Spec, Observation: survey.Observation}, nil
}

// imagineBooted lets a forecast go past the wait for machines that are only now being listed.
func imagineBooted(seen plan.Observation, current *register.Record) {
	for i, home := range seen.Homes {
		if current.Home(home.Name) == nil {
			seen.Homes[i].Drift = plan.Current
			seen.Homes[i].Report = &member.Report{
				Name: home.Name, State: member.Waiting,
				OnDisk: member.OnDisk{Disk: member.DiskID(home.Name)},
			}
		}
	}
}
