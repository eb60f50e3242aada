package oci_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"quorate.dev/quorate/deploy/oci"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sample(t *testing.T) oci.Spec {
	t.Helper()
	app, license := filepath.Join(t.TempDir(), "app"), filepath.Join(t.TempDir(), "license")
	must(t, os.WriteFile(app, []byte("program"), 0o700))
	must(t, os.WriteFile(license, []byte("terms"), 0o600))
	return oci.Spec{
		Name:       "example.com/app:v1",
		Files:      map[string]string{"/usr/bin/app": app, "/LICENSE": license},
		Entrypoint: []string{"/usr/bin/app"},
		Cmd:        []string{"serve"},
		User:       "65532:65532",
		Env:        []string{"PATH=/usr/bin"},
		Arch:       "arm64",
		Labels:     map[string]string{"a": "1", "b": "2"},
	}
}

func write(t *testing.T, spec oci.Spec) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out", "image.tar")
	must(t, oci.Write(path, spec))
	return path
}

func listFiles(t *testing.T, img v1.Image) []string {
	t.Helper()
	layers, err := img.Layers()
	must(t, err)
	layer, err := layers[0].Uncompressed()
	must(t, err)
	defer func() { must(t, layer.Close()) }()
	var files []string
	for r := tar.NewReader(layer); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		data, err := io.ReadAll(r)
		must(t, err)
		files = append(files, fmt.Sprintf("%s %o %q", header.Name, header.Mode, data))
	}
}

func TestTarballHoldsTheSpec(t *testing.T) {
	spec := sample(t)
	tag, err := name.NewTag(spec.Name)
	must(t, err)
	img, err := tarball.ImageFromPath(write(t, spec), &tag)
	must(t, err)
	config, err := img.ConfigFile()
	must(t, err)

	want := v1.Config{Entrypoint: spec.Entrypoint, Cmd: spec.Cmd, User: spec.User, Env: spec.Env, Labels: spec.Labels}
	if diff := cmp.Diff(want, config.Config); diff != "" {
		t.Errorf("configuration (-want +got):\n%s", diff)
	}
	if got := config.Platform().String(); got != "linux/arm64" {
		t.Errorf("platform is %s, want linux/arm64", got)
	}
	files := []string{`usr/ 755 ""`, `usr/bin/ 755 ""`, `LICENSE 644 "terms"`, `usr/bin/app 755 "program"`}
	if diff := cmp.Diff(files, listFiles(t, img)); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
}

func TestTimesAndUmaskDoNotChangeTheBytes(t *testing.T) {
	first, err := os.ReadFile(write(t, sample(t)))
	must(t, err)
	spec := sample(t)
	must(t, os.Chmod(spec.Files["/usr/bin/app"], 0o775))
	must(t, os.Chtimes(spec.Files["/LICENSE"], time.Time{}, time.Now().Add(-time.Hour)))
	second, err := os.ReadFile(write(t, spec))
	must(t, err)
	if !bytes.Equal(first, second) {
		t.Error("two builds of the same content differ")
	}
}

func TestBadSpecsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*oci.Spec){
		"image name":          func(s *oci.Spec) { s.Name = "Not A Name" },
		"clean absolute path": func(s *oci.Spec) { s.Files["../app"] = s.Files["/LICENSE"] },
		"which is a file":     func(s *oci.Spec) { s.Files["/LICENSE/x"] = s.Files["/LICENSE"] },
		"not a regular file":  func(s *oci.Spec) { s.Files["/dir"] = t.TempDir() },
		"add /missing":        func(s *oci.Spec) { s.Files["/missing"] = filepath.Join(t.TempDir(), "missing") },
	} {
		spec := sample(t)
		spoil(&spec)
		err := oci.Write(filepath.Join(t.TempDir(), "image.tar"), spec)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
