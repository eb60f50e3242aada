package oci

import "path/filepath"

// Quorate describes the project's own image, given a directory of its programs. Run it in the repository's root.
func Quorate(name, arch, programs string) Spec {
	return Spec{
		Name: name, Arch: arch, Entrypoint: []string{"/quorate"}, User: "65532:65532",
		Files: map[string]string{
			"/quorate":        filepath.Join(programs, "quorate"),
			"/quorate-agent":  filepath.Join(programs, "quorate-agent"),
			"/quorate-backup": filepath.Join(programs, "quorate-backup"),
			"/LICENSE":        "LICENSE",
		},
		Labels: map[string]string{"org.opencontainers.image.title": "quorate", "org.opencontainers.image.licenses": "Apache-2.0"},
	}
}
