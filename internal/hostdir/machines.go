package hostdir

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cluster"
	"quorate.dev/quorate/internal/coordinate"
	"quorate.dev/quorate/internal/hosts"
	"quorate.dev/quorate/internal/member"
	"quorate.dev/quorate/internal/pki"
	"quorate.dev/quorate/internal/plan"
	"quorate.dev/quorate/internal/resolve"
)

// Machine is the record's form of a listed host. Its default name depends on the document alone, so
// that files rendered at any time agree with what `apply` stores.
func Machine(clusterName string, listed v1alpha1.Host) hosts.Host {
	address := strings.NewReplacer(".", "-", ":", "-").Replace(listed.Address)
	return hosts.Host{
		Name:    member.Name(cmp.Or(listed.Name, resolve.Prefix(clusterName+"-"+address))),
		Address: member.Address{Host: listed.Address, Port: cmp.Or(int(listed.Port), member.DefaultPort)},
		Zone:    member.Zone(listed.Zone),
	}
}

func checkKind(record *hosts.Record, document *v1alpha1.EtcdCluster) error {
	switch listed := document.Spec.Dedicated(); {
	case listed && !record.Dedicated:
		return errors.New("spec.hosts: this is a local cluster, which cannot move to other machines; use `quorate hosts render` with another --dir")
	case !listed && record.Dedicated:
		return errors.New("spec.hosts: this cluster runs on dedicated machines, and the file lists none; list them")
	}
	return nil
}

func storeMachines(record *hosts.Record, document *v1alpha1.EtcdCluster) error {
	if !document.Spec.Dedicated() {
		return nil
	}
	// The list alone says where members are, and one that stays down has no spare machine to go to.
	record.Dedicated, record.Spec.Pinned, record.Spec.HealAfter = true, false, 0
	var listed []hosts.Host
	for _, host := range document.Spec.Hosts {
		listed = append(listed, Machine(document.Name, host))
	}
	return record.SetMachines(listed)
}

// PreviewNew is what the planner would be given for a cluster that does not exist yet.
func PreviewNew(document *v1alpha1.EtcdCluster) (cluster.Preview, error) {
	if !document.Spec.Dedicated() {
		return cluster.Preview{Proposed: document, Spec: resolve.Spec(document)}, nil
	}
	record := &hosts.Record{}
	if _, err := storeDocument(record, document); err != nil {
		return cluster.Preview{}, err
	}
	survey := hosts.Reconsider(coordinate.Survey{}, record)
	imagineBooted(survey.Observation, &hosts.Record{})
	return cluster.Preview{Proposed: document, Spec: survey.Spec, Observation: survey.Observation}, nil
}

// imagineBooted lets a forecast go past the wait for machines that are only now being listed.
func imagineBooted(seen plan.Observation, current *hosts.Record) {
	for i, home := range seen.Homes {
		if current.Host(home.Name) == nil {
			seen.Homes[i].Drift = plan.Current
			seen.Homes[i].Report = &member.Report{Name: home.Name, State: member.Waiting, Disk: member.DiskID(home.Name)}
		}
	}
}

// Rendering is what files for dedicated machines are made from.
type Rendering struct {
	Dir      Dir
	Document *v1alpha1.EtcdCluster
	// Seed is the record as the cluster was last seen to have it, or else a first record.
	Seed hosts.Copy
	// Hosts are the listed machines, and those that the cluster has yet to leave.
	Hosts []hosts.Host
	// Unapplied is set if the cluster was last seen to have another spec.
	Unapplied bool
	// Earlier are the hosts of an earlier rendering, if the cluster has not been reached since.
	Earlier []hosts.Host
}

// Prepare works out a rendering, and changes nothing. Only `apply` changes a cluster that has been seen to run.
func (d Dir) Prepare(document *v1alpha1.EtcdCluster) (Rendering, error) {
	rendering := Rendering{Dir: d, Document: document}
	known, err := d.Known()
	if err != nil && !errors.Is(err, ErrNoCluster) {
		return rendering, err
	}
	first := &hosts.Record{}
	if known.Record != nil {
		next, changed, err := d.Propose(*known.Record, document)
		switch {
		case known.Accepted != 0 || !known.Record.Dedicated:
			rendering.Seed, rendering.Hosts, rendering.Unapplied = known, next.Hosts, changed
			return rendering, err
		case next.Spec.Prefix != resolve.Prefix(document.Name):
			return rendering, err
		}
		first.Identity, rendering.Earlier = known.Record.Identity, known.Record.Hosts
	}
	if *document.Spec.Replicas == 0 || document.Spec.Paused != nil && *document.Spec.Paused {
		return rendering, errNotStartable
	}
	if _, err := storeDocument(first, document); err != nil {
		return rendering, err
	}
	if known.Record != nil { // The document may name other CAs than the earlier one did.
		if _, err := d.takeCredentials(first, document); err != nil {
			return rendering, err
		}
	}
	first.Begin()
	rendering.Seed, rendering.Hosts = hosts.Copy{Record: first}, first.Hosts
	return rendering, nil
}

// Save makes the directory that of the rendering's cluster. Its CAs are made once.
func (r Rendering) Save() (pki.Authority, error) {
	if !r.Dir.Exists() {
		if err := r.Dir.createCredentials(r.Seed.Record, r.Document); err != nil {
			return nil, err
		}
	}
	authority, err := r.Dir.Credentials().Refresh(r.Seed.Record.Authority, time.Now())
	if err != nil {
		return nil, err
	}
	r.Seed.Record.Rotation = authority.Rotation()
	if err := r.Seed.Write(r.Dir.RecordPath()); err != nil {
		return nil, err
	}
	return authority, r.Dir.provide(r.Seed.Record)
}
