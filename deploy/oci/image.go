// Package oci packs files into a container image, with no Docker daemon.
// The same inputs give the same bytes, whatever the files' owners and times.
package oci

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/renameio/v2"
)

// Spec describes a Linux image of one layer, built from scratch.
type Spec struct {
	Name       string            // with its tag, as in "example.com/app:v1"
	Files      map[string]string // absolute path in the image -> path on this machine
	Entrypoint []string
	Cmd        []string
	User       string   // as in "65532:65532"; root if empty
	Env        []string // KEY=value
	Arch       string   // a GOARCH; this program's if empty
	Labels     map[string]string
}

// Build assembles the image in memory.
func Build(spec Spec) (v1.Image, error) {
	archive, err := archiveFiles(spec.Files)
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", spec.Name, err)
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(archive)), nil
	}, tarball.WithCompressedCaching)
	if err != nil {
		return nil, fmt.Errorf("image %s: compress the layer: %w", spec.Name, err)
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: cmp.Or(spec.Arch, runtime.GOARCH),
		Created:      v1.Time{Time: epoch},
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: spec.Entrypoint,
			Cmd:        spec.Cmd,
			User:       spec.User,
			Env:        spec.Env,
			Labels:     spec.Labels,
		},
	})
	if err != nil {
		return nil, fmt.Errorf("image %s: set the configuration: %w", spec.Name, err)
	}
	img, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return nil, fmt.Errorf("image %s: add the layer: %w", spec.Name, err)
	}
	return img, nil
}

// Write builds the image and saves it as a tarball for `ctr images import` or
// `docker load`. The file appears whole or not at all.
func Write(path string, spec Spec) (err error) {
	tag, err := name.NewTag(spec.Name)
	if err != nil {
		return fmt.Errorf("image name %q is not like example.com/app:v1: %w", spec.Name, err)
	}
	img, err := Build(spec)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("write image %s: %w", spec.Name, err)
	}
	file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o644))
	if err != nil {
		return fmt.Errorf("write image %s: %w", spec.Name, err)
	}
	defer func() { err = errors.Join(err, file.Cleanup()) }()
	if err := tarball.Write(tag, img, file); err != nil {
		return fmt.Errorf("write image %s to %s: %w", spec.Name, path, err)
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return fmt.Errorf("write image %s to %s: %w", spec.Name, path, err)
	}
	return nil
}
