package hostdir

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/etcd/etcdproc"
	"quorate.dev/quorate/internal/hosts/register"
)

// DocumentOf returns the EtcdCluster in a record.
func DocumentOf(record *register.Record) (*v1alpha1.EtcdCluster, error) {
	document := &v1alpha1.EtcdCluster{}
	if err := json.Unmarshal(record.Document, document); err != nil {
		return nil, fmt.Errorf("read the stored spec: %w", err)
	}
	document.Generation = record.Generation
	document.Spec.Default()
	return document, nil
}

// storeDocument puts a document in a record, and reports whether its spec differs from the one there.
func storeDocument(record *register.Record, document *v1alpha1.EtcdCluster) (bool, error) {
	if record.Document != nil {
		current, err := DocumentOf(record)
		if err != nil {
			return false, err
		}
		if err := cmp.Or(record.Unknown(), member.CheckKnown[v1alpha1.EtcdCluster]("the stored spec", record.Document)); err != nil {
			return false, err
		}
		if current.Name != document.Name {
			return false, fmt.Errorf("metadata.name: the file describes %q, and this cluster is %q; correct the name, or use another --dir", document.Name, current.Name)
		}
		if err := checkKind(record, document); err != nil {
			return false, err
		}
		if errs := document.Spec.ValidateChange(&current.Spec); len(errs) > 0 {
			return false, errs.ToAggregate()
		}
		if document.Spec.Adopt == nil && record.Founding != nil && record.Founding.Progress.Adopting {
			return false, errors.New("spec.adopt: the adoption is not complete; keep it, with the mode TakeOver or Abandon")
		}
		if equality.Semantic.DeepEqual(current.Spec, document.Spec) && record.Stripped() == nil {
			return false, nil
		}
	}
	stored := v1alpha1.EtcdCluster{TypeMeta: document.TypeMeta, Spec: document.Spec}
	stored.Name = document.Name
	encoded, err := json.Marshal(stored)
	if err != nil {
		return false, err
	}
	if len(encoded) > register.MaxRecordSize/4 {
		return false, fmt.Errorf("the spec is over %d KiB; shorten it", register.MaxRecordSize>>12)
	}
	record.Document, record.Spec, record.Template = encoded, resolve.Spec(document), resolve.Template(document)
	record.ExtraNames, record.Lost = document.Spec.TLS.ExtraNames, nil
	record.Generation++
	return true, storeMachines(record, document)
}

func editDocument(record *register.Record, edit func(*v1alpha1.EtcdClusterSpec)) (changed bool, _ error) {
	document, err := DocumentOf(record)
	if err != nil {
		return false, err
	}
	edit(&document.Spec)
	return storeDocument(record, document)
}

// CheckBinaries refuses a version if a local cluster has no etcd for it, or for a stop on the way.
// The founding record may be nil.
func (d Dir) CheckBinaries(founding *plan.ClusterRecord, document *v1alpha1.EtcdCluster) error {
	binaries, local := d.Binaries()
	if !local {
		return nil
	}
	for _, version := range founding.Path(document.Spec.Version) {
		if _, err := etcdproc.Command(binaries, version); err != nil {
			return fmt.Errorf("spec.version: %w", err)
		}
	}
	return nil
}

// Propose returns the record as it would be with the document applied.
func (d Dir) Propose(record register.Record, document *v1alpha1.EtcdCluster) (register.Record, bool, error) {
	current, err := DocumentOf(&record)
	if err != nil {
		return record, false, err
	}
	document = document.DeepCopy()
	document.Spec = cluster.Applied(current.Spec, document.Spec)
	changed, err := storeDocument(&record, document)
	if err == nil && changed {
		err = d.CheckBinaries(record.Founding, document)
	}
	if err != nil {
		return record, false, err
	}
	renewed, err := d.takeCredentials(&record, document)
	return record, changed || renewed, err
}
