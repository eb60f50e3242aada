// Package hostdir is the directory that names a local or hosts cluster: its addresses and credentials.
package hostdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/sys/durable"
)

// DefaultPath is the directory that is used where none is named.
const DefaultPath = ".quorate"

// Dir is the absolute path of a cluster's directory.
type Dir string

// At returns the directory at a path, which need not exist.
func At(path string) (Dir, error) {
	absolute, err := filepath.Abs(path)
	return Dir(absolute), err
}

// Path is that of a file in the directory.
func (d Dir) Path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// RecordPath holds the record as last seen. The agents have the one that counts.
func (d Dir) RecordPath() string { return d.Path("cluster.json") }

// DataDir holds all that a local member stores.
func (d Dir) DataDir(name member.Name) string { return d.Path("data", string(name)) }

// Exists reports whether a cluster has been made here.
func (d Dir) Exists() bool {
	_, err := os.Stat(d.RecordPath())
	return !errors.Is(err, fs.ErrNotExist)
}

// Known returns the newest record that the directory has, in its own copy or in a local member's.
func (d Dir) Known() (register.Copy, error) {
	known, err := register.ReadCopy(d.RecordPath())
	if errors.Is(err, durable.ErrNewerFormat) {
		return known, err
	}
	members, _ := os.ReadDir(d.Path("data"))
	for _, entry := range members {
		held, _ := register.ReadCopy(register.RecordPath(d.DataDir(member.Name(entry.Name()))))
		if held.Supersedes(known) {
			known = held
		}
	}
	switch {
	case known.Record != nil:
		return register.Copy{Accepted: known.Accepted, Record: known.Record}, nil
	case errors.Is(err, fs.ErrNotExist):
		return known, fmt.Errorf("%w in %s; make one with `quorate up` or `quorate hosts render`, name another with --dir, or give the name of one on Kubernetes", ErrNoCluster, d)
	}
	return known, errors.Join(err, fmt.Errorf("%s holds no usable record", d))
}

// ErrNoCluster is the error for a directory in which no cluster was ever made.
var ErrNoCluster = errors.New("there is no cluster")

var errNotStartable = errors.New("a new cluster cannot start paused or with spec.replicas: 0; start it first")

// Create makes the credentials and the first record of a cluster. The record comes last, so an attempt
// that fails can be repeated.
func (d Dir) Create(document *v1alpha1.EtcdCluster) (register.Copy, error) {
	record := &register.Record{}
	if _, err := storeDocument(record, document); err != nil {
		return register.Copy{}, err
	}
	step, ok := plan.Next(record.Spec, plan.Observation{}).Step.(plan.CreateHomes)
	if !ok {
		return register.Copy{}, errNotStartable
	}
	if err := record.EditRoster(step.Edit); err != nil {
		return register.Copy{}, err
	}
	record.Begin()
	if err := d.createCredentials(record, document); err != nil {
		return register.Copy{}, err
	}
	first := register.Copy{Record: record}
	return first, first.Write(d.RecordPath())
}

// Binaries says where a local cluster's etcd is. It reports false for a cluster on other machines.
func (d Dir) Binaries() (member.Binaries, bool) {
	var binaries member.Binaries
	data, err := durable.ReadFile(d.binariesPath(), register.MaxRecordSize)
	return binaries, err == nil && json.Unmarshal(data, &binaries) == nil
}

// SetBinaries notes where a local cluster's etcd is, so that a version with no binary is refused at once.
func (d Dir) SetBinaries(binaries member.Binaries) error {
	data, err := json.Marshal(binaries)
	if err != nil {
		return err
	}
	return durable.WriteFile(d.binariesPath(), data)
}

func (d Dir) binariesPath() string { return d.Path("run", "binaries.json") }
