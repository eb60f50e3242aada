package oci

import (
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// WriteLayout saves one image for several architectures, as an OCI layout in a directory. The specs share a name.
func WriteLayout(dir string, specs ...Spec) error {
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, spec := range specs {
		img, err := Build(spec)
		if err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: img, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: spec.Arch}}})
	}
	path, err := layout.Write(dir, empty.Index)
	if err == nil {
		name := specs[0].Name
		err = path.AppendIndex(index, layout.WithAnnotations(map[string]string{"io.containerd.image.name": name, "org.opencontainers.image.ref.name": name}))
	}
	if err != nil {
		return fmt.Errorf("write image %s to %s: %w", specs[0].Name, dir, err)
	}
	return nil
}
