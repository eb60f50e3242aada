package main

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"quorate.dev/quorate/internal/sys/version"
)

const krewHead = `apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: quorate
spec:
  version: v%s
  shortDescription: Inspect and change Quorate's etcd clusters
  description: %s.
  platforms:
`

const krewPlatform = `  - selector:
      matchLabels: {os: %s, arch: %s}
    uri: %q
    sha256: "%x"
    bin: quorate
`

func (r release) krewManifest(platforms []platform, url string) []byte {
	manifest := fmt.Appendf(nil, krewHead, version.Version, description)
	for _, p := range platforms {
		manifest = fmt.Appendf(manifest, krewPlatform, p.os, p.arch, strings.TrimRight(url, "/")+"/"+p.archiveName(), sha256.Sum256(r[p.archiveName()]))
	}
	return manifest
}
