package hostfiles

import (
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"quorate.dev/quorate/internal/core/release"
)

// ownPrograms are installed side by side: the agent runs quorate for backups and restores.
var ownPrograms = []string{"quorate-agent", "quorate"}

// Programs are the binaries that hosts install. With none, they must have them already.
type Programs struct {
	// Dir is absolute, and holds quorate, quorate-agent and etcd/VERSION/etcd.
	Dir string
	// URL serves the same files, to hosts that were not given them.
	URL   string
	found []program
}

type program struct {
	name     string
	checksum []byte
	machine  elf.Machine
}

// FindPrograms takes the checksums of what a directory holds, which must include etcd at each version.
// Quorate's own may be missing, since a package can install them.
func FindPrograms(dir, source string, versions []string) (Programs, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Programs{}, err
	}
	programs := Programs{Dir: dir, URL: strings.TrimRight(source, "/")}
	if u, err := url.Parse(source); source != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(source, "?#")) {
		return programs, fmt.Errorf("--programs-url: %q is not a directory's URL; use one such as https://files.example.com/quorate", source)
	}
	for _, version := range versions {
		needed := filepath.Join(dir, "etcd", version, "etcd")
		if _, err := os.Stat(needed); err != nil {
			return programs, fmt.Errorf("there is no binary of etcd %s; put one at %s, or name another directory with --programs", version, needed)
		}
	}
	names := slices.Clone(ownPrograms)
	releases, err := os.ReadDir(filepath.Join(dir, "etcd"))
	for _, entry := range releases {
		if _, err := release.ParseVersion(entry.Name()); err == nil {
			names = append(names, path.Join("etcd", entry.Name(), "etcd"))
		}
	}
	for _, name := range names {
		err = errors.Join(err, programs.add(name))
	}
	return programs, err
}

func (p *Programs) add(name string) error {
	file, err := os.Open(filepath.Join(p.Dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	binary, err := elf.NewFile(file)
	if err != nil {
		return fmt.Errorf("%s is not a program for Linux; use the build for the hosts", file.Name())
	}
	if len(p.found) > 0 && p.found[0].machine != binary.Machine {
		return fmt.Errorf("%s and %s are built for different processors; use the builds for the hosts", p.found[0].name, name)
	}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	p.found = append(p.found, program{name: name, checksum: hash.Sum(nil), machine: binary.Machine})
	return err
}

// Complete reports whether a machine needs no other program.
func (p Programs) Complete() bool {
	return !slices.ContainsFunc(ownPrograms, func(name string) bool {
		return !slices.ContainsFunc(p.found, func(found program) bool { return found.name == name })
	})
}

func (p Programs) checksums() []byte {
	var text []byte
	for _, program := range p.found {
		text = fmt.Appendf(text, "%x  %s\n", program.checksum, program.name)
	}
	return text
}

// link puts the programs among a host's files, where scp -r and aws s3 cp find them.
func (p Programs) link(dir string) error {
	for _, program := range p.found {
		link := filepath.Join(dir, "programs", program.name)
		if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
			return err
		}
		if err := os.Symlink(filepath.Join(p.Dir, program.name), link); err != nil {
			return err
		}
	}
	return nil
}
