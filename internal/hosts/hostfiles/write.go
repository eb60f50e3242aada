package hostfiles

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	sigsyaml "sigs.k8s.io/yaml"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/sys/durable"
	"quorate.dev/quorate/internal/wire/pki"
)

// Write saves the cluster's directory, with hosts/NAME for each machine and clients/ for those who use it.
func Write(r hostdir.Rendering, programs Programs) error {
	authority, err := r.Save()
	if err != nil {
		return err
	}
	clients, err := forClients(r.Document, authority)
	if err != nil {
		return err
	}
	ignore := Files{"hosts/.gitignore": []byte("*\n"), "clients/.gitignore": []byte("*\n")} // Both hold private keys.
	err = errors.Join(ignore.write(r.Dir.Path()), clients.write(r.Dir.Path("clients")))
	for _, listed := range r.Document.Spec.Hosts {
		err = errors.Join(err, writeHost(r, listed, authority, programs))
	}
	if err != nil {
		return fmt.Errorf("write the files in %s: %w", r.Dir, err)
	}
	return forgetFormerHosts(r)
}

// writeHost swaps in a whole directory, so that no file of an earlier rendering is left among the new.
func writeHost(r hostdir.Rendering, listed v1alpha1.Host, authority pki.Authority, programs Programs) error {
	files, err := forHost(r, listed, authority, programs)
	if err != nil {
		return err
	}
	if r.Document.Spec.AWS == nil { // There, user data holds no keys.
		if files["cloud-init.yaml"], err = installingCloudInit(files); err != nil {
			return err
		}
	}
	fresh, err := os.MkdirTemp(r.Dir.Path(), ".host-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(fresh)
	if err := errors.Join(files.write(fresh), programs.link(fresh)); err != nil {
		return err
	}
	dir := r.Dir.Path("hosts", string(hostdir.Machine(r.Document.Name, listed).Name))
	if err := removeRendered(dir); err != nil {
		return err
	}
	return durable.Rename(fresh, dir)
}

// forgetFormerHosts leaves no keys lying about for machines that have left.
func forgetFormerHosts(r hostdir.Rendering) error {
	entries, err := os.ReadDir(r.Dir.Path("hosts"))
	current := plan.Roster{Homes: r.Hosts}
	for _, entry := range entries {
		if current.Home(member.Name(entry.Name())) == nil {
			err = errors.Join(err, removeRendered(r.Dir.Path("hosts", entry.Name())))
		}
	}
	return err
}

// removeRendered removes only what an earlier rendering made.
func removeRendered(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, "host.env")); err == nil {
		return os.RemoveAll(dir)
	}
	return nil
}

func (f Files) write(dir string) error { return pki.Dir(dir).Write(pki.Files(f)) }

// WriteDocument saves a document that was derived from another file, for `quorate apply` to be given later.
func WriteDocument(r hostdir.Rendering) (path string, err error) {
	document := r.Document.DeepCopy()
	document.Spec.Replicas = nil // It follows the list.
	encoded, err := sigsyaml.Marshal(document)
	if err != nil {
		return "", err
	}
	path = r.Dir.Path("etcdcluster.yaml") // The directory may be the one that holds the user's own cluster.yaml.
	return path, durable.WriteFile(path, encoded)
}
