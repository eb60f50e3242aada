// Command dist builds a release's programs and packages. It needs only Go, and runs in the repository's root.
// The same source and toolchain give the same bytes.
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"quorate.dev/quorate/deploy/oci"
	"quorate.dev/quorate/internal/sys/version"
)

const (
	output      = "dist/release"
	imageName   = "quorate.dev/quorate:"
	description = "Runs etcd clusters so that no planned change costs quorum or fails a request"
)

var supported = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

type platform struct{ os, arch string }

// release is the files that are made, by name.
type release map[string][]byte

func main() {
	platforms := flag.String("platforms", strings.Join(supported, " "), "what to build for")
	url := flag.String("url", "https://downloads.invalid", "where the archives will be served, for the krew manifest")
	maintainer := flag.String("maintainer", defaultMaintainer, "who answers for the Debian packages, as NAME <ADDRESS>")
	flag.Parse()
	log.SetFlags(0)
	if err := run(strings.Fields(*platforms), *url, *maintainer); err != nil {
		log.Fatal(err)
	}
}

func run(names []string, url, maintainer string) error {
	var platforms []platform
	for _, name := range names {
		if !slices.Contains(supported, name) {
			return fmt.Errorf("%s is not one of %s", name, strings.Join(supported, ", "))
		}
		system, arch, _ := strings.Cut(name, "/")
		platforms = append(platforms, platform{system, arch})
	}
	r := release{}
	if err := r.addKubernetes(); err != nil {
		return err
	}
	for _, p := range platforms {
		if err := r.addPlatform(p, maintainer); err != nil {
			return fmt.Errorf("%s/%s: %w", p.os, p.arch, err)
		}
	}
	if err := r.addImage(platforms); err != nil {
		return err
	}
	r["quorate.krew.yaml"] = r.krewManifest(platforms, url)
	r["SHA256SUMS"] = r.checksums()
	return r.write()
}

func (p platform) programsDir() string { return filepath.Join("bin", "release", p.os+"-"+p.arch) }

func (p platform) archiveName() string {
	return fmt.Sprintf("quorate_%s_%s_%s.tar.gz", version.Version, p.os, p.arch)
}

// build makes the agent and its worker too for Linux, where members run.
func (p platform) build() (tree, error) {
	log.Printf("building for %s/%s", p.os, p.arch)
	args := []string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s", "-tags=allclouds,disable_grpc_modules", "-o", p.programsDir() + "/", "./cmd/quorate"}
	if p.os == "linux" {
		args = append(args, "./cmd/quorate-agent", "./cmd/quorate-backup")
	}
	cmd := exec.CommandContext(context.Background(), "go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch), os.Stderr
	if err := errors.Join(os.RemoveAll(p.programsDir()), cmd.Run()); err != nil {
		return nil, err
	}
	programs, err := readTree(p.programsDir(), "")
	delete(programs, "quorate-backup") // Only pods need it. Elsewhere quorate is at hand, and an old worker might be left behind.
	return programs, err
}

func (r release) addPlatform(p platform, maintainer string) error {
	programs, err := p.build()
	if err != nil {
		return err
	}
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	if p.os == "linux" {
		if r[fmt.Sprintf("quorate_%s_%s.deb", version.Version, p.arch)], err = deb(p.arch, maintainer, programs, license); err != nil {
			return err
		}
	}
	programs["LICENSE"] = file{data: license}
	r[p.archiveName()], err = programs.tarGz()
	return err
}

func (r release) addKubernetes() error {
	chart, err := readTree("deploy/chart", "quorate")
	if err != nil {
		return err
	}
	if r["install.yaml"], err = os.ReadFile("deploy/install.yaml"); err != nil {
		return err
	}
	if !strings.Contains(string(chart["quorate/Chart.yaml"].data), fmt.Sprintf("\nversion: %s\nappVersion: %[1]s\n", version.Version)) ||
		!strings.Contains(string(r["install.yaml"]), imageName+version.Version+`"`) {
		return fmt.Errorf("the programs are at %s; give deploy/chart/Chart.yaml that version and appVersion, and run `make manifest`", version.Version)
	}
	r["quorate-"+version.Version+".tgz"], err = chart.tarGz()
	return err
}

func (r release) addImage(platforms []platform) error {
	var specs []oci.Spec
	for _, p := range platforms {
		if p.os == "linux" {
			specs = append(specs, oci.Quorate(imageName+version.Version, p.arch, p.programsDir()))
		}
	}
	if len(specs) == 0 {
		return nil
	}
	dir, err := os.MkdirTemp("", "quorate-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := oci.WriteLayout(dir, specs...); err != nil {
		return err
	}
	layout, err := readTree(dir, "")
	if err == nil {
		r["quorate_"+version.Version+"_image.tar"], err = layout.tar()
	}
	return err
}

func (r release) checksums() (text []byte) {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		text = fmt.Appendf(text, "%x  %s\n", sha256.Sum256(r[name]), name)
	}
	return text
}

func (r release) write() error {
	err := errors.Join(os.RemoveAll(output), os.MkdirAll(output, 0o755))
	for name, data := range r {
		err = errors.Join(err, os.WriteFile(filepath.Join(output, name), data, 0o644))
	}
	if err == nil {
		log.Printf("wrote %d files to %s", len(r), output)
	}
	return err
}
