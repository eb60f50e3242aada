// Package hostfiles renders what dedicated machines and their clients need: a systemd unit, credentials,
// an installer, and a cloud-init file that carries them all.
package hostfiles

import (
	"crypto/sha256"
	_ "embed" // For the unit and the installer.
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/wire/pki"
)

// Unit is the agent's systemd unit. It is the same on every machine, and in the Debian package.
//
//go:embed quorate-agent.service
var Unit []byte

//go:embed install.sh
var installer []byte

// UnitName is the file name of Unit.
const UnitName = "quorate-agent.service"

// Files are contents by their relative paths.
type Files map[string][]byte

// forHost is all that install.sh works from.
func forHost(r hostdir.Rendering, listed v1alpha1.Host, authority pki.Authority, programs Programs) (Files, error) {
	host := hostdir.Machine(r.Document.Name, listed)
	agent := agentConfig(host)
	agent.Names = StableNames(r.Document, v1alpha1.MaxHosts)
	config, err := json.MarshalIndent(agent, "", "  ")
	if err != nil {
		return nil, err
	}
	r.Known.Format = member.FormatFor(r.Known.Record.Needs())
	seed, err := json.Marshal(r.Known)
	if err != nil {
		return nil, err
	}
	files := Files{
		"install.sh": installer, UnitName: Unit, "config.json": append(config, '\n'), "seed.json": seed,
		"programs.sha256": programs.checksums(), "environment": environment(r.Document),
		"host.env": variables(map[string]string{
			"HOST":         fmt.Sprintf("%s of cluster %s", host.Name, r.Known.Record.Identity),
			"ETCD_VERSION": r.Document.Spec.Version, "DATA_DEVICE": listed.DataDevice, "PROGRAMS_URL": programs.URL,
		}),
	}
	credentials, err := register.Certificates(authority, agent, r.Known.Record).Issue(time.Now())
	if err != nil {
		return nil, err
	}
	delete(credentials, pki.BequestFile)     // User data is short of room, and the host makes it at start.
	maps.Copy(credentials, authority.File()) // Each host renews its own certificates.
	for name, data := range credentials {
		files[path.Join("pki", name)] = data
	}
	files["SHA256SUMS"] = files.checksums()
	return files, nil
}

func agentConfig(host plan.Entry) member.Config {
	config := member.Config{
		Format: member.ConfigFormat, Name: host.Name, Address: host.Address,
		DataDir: "/var/lib/quorate", RunDir: "/run/quorate", CertDir: "/etc/quorate/state/pki", RecordFile: "/etc/quorate/state/seed.json",
		Etcd: member.Binaries{Dir: "/opt/quorate/etcd"},
	}
	// Any other address may be translated, or come up after the agent, so all are bound.
	if ip, err := netip.ParseAddr(host.Address.Host); err == nil && ip.IsLoopback() {
		config.ListenHost = host.Address.Host
	}
	return config
}

// StableNames are the first names in the cluster's private hosted zone, if it has one.
func StableNames(document *v1alpha1.EtcdCluster, count int) []string {
	var names []string
	if aws := document.Spec.AWS; aws != nil && aws.HostedZone.Name != "" {
		for i := range count {
			names = append(names, fmt.Sprintf("%s.%s", member.NameFor(resolve.Prefix(document.Name), i), aws.HostedZone.Name))
		}
	}
	return names
}

// environment is the agent's. An instance's role brings credentials for backups, but no region.
func environment(document *v1alpha1.EtcdCluster) []byte {
	if aws := document.Spec.AWS; aws != nil {
		return variables(map[string]string{"AWS_REGION": v1alpha1.RegionOf(aws.Subnets[0].Zone)})
	}
	return nil
}

// variables is a shell script that sets those that have a value.
func variables(values map[string]string) []byte {
	var script []byte
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] != "" {
			script = fmt.Appendf(script, "%s='%s'\n", name, strings.ReplaceAll(values[name], "'", `'\''`))
		}
	}
	return script
}

// checksums is in the form of sha256sum.
func (f Files) checksums() []byte {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(f)) {
		text = fmt.Appendf(text, "%x  %s\n", sha256.Sum256(f[name]), name)
	}
	return text
}
