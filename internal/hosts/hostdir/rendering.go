package hostdir

import (
	"errors"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/wire/pki"
)

// Rendering is what files for dedicated machines are made from.
type Rendering struct {
	Dir      Dir
	Document *v1alpha1.EtcdCluster
	// Known is the record as the cluster was last seen to have it, or else a first record.
	Known register.Copy
	// Hosts are the listed machines, and those that the cluster has yet to leave.
	Hosts []plan.Entry
	// Unapplied is set if the cluster was last seen to have another spec.
	Unapplied bool
	// Earlier are the hosts of an earlier rendering, if the cluster has not been reached since.
	Earlier []plan.Entry
}

// Prepare works out a rendering, and changes nothing. Only `apply` changes a cluster that has been seen to run.
func (d Dir) Prepare(document *v1alpha1.EtcdCluster) (Rendering, error) {
	rendering := Rendering{Dir: d, Document: document}
	known, err := d.Known()
	if err != nil && !errors.Is(err, ErrNoCluster) {
		return rendering, err
	}
	first := &register.Record{}
	if known.Record != nil {
		next, changed, err := d.Propose(*known.Record, document)
		switch {
		case known.Accepted != 0 || !known.Record.Dedicated:
			rendering.Known, rendering.Hosts, rendering.Unapplied = known, next.Homes, changed
			return rendering, err
		case next.Spec.Prefix != resolve.Prefix(document.Name):
			return rendering, err
		}
		first.Identity, rendering.Earlier = known.Record.Identity, known.Record.Homes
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
	rendering.Known, rendering.Hosts = register.Copy{Record: first}, first.Homes
	return rendering, nil
}

// Save makes the directory that of the rendering's cluster. Its CAs are made once.
func (r Rendering) Save() (pki.Authority, error) {
	if !r.Dir.Exists() {
		if err := r.Dir.createCredentials(r.Known.Record, r.Document); err != nil {
			return nil, err
		}
	}
	authority, err := r.Dir.Credentials().Refresh(r.Known.Record.Authority, time.Now())
	if err != nil {
		return nil, err
	}
	r.Known.Record.Rotation = authority.Rotation()
	if err := r.Known.Write(r.Dir.RecordPath()); err != nil {
		return nil, err
	}
	return authority, r.Dir.provide(r.Known.Record)
}
