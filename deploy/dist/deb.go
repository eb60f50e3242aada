package main

import (
	"fmt"
	"strings"

	"quorate.dev/quorate/internal/hosts/hostfiles"
	"quorate.dev/quorate/internal/sys/version"
)

const defaultMaintainer = "The Quorate project <maintainers@quorate.invalid>"

const control = `Package: quorate
Version: %s
Architecture: %s
Maintainer: %s
Installed-Size: %d
Section: database
Priority: optional
Description: %s
 The command line, the agent and the agent's systemd unit. The unit is enabled
 by the installer that "quorate hosts render" writes.
`

// An upgrade restarts nothing: machines that upgrade by themselves would all try a new agent at once.
const (
	reload = "#!/bin/sh\nset -e\n[ ! -d /run/systemd/system ] || systemctl daemon-reload\n"
	prerm  = "#!/bin/sh\nset -e\n[ \"$1\" != remove ] || [ ! -d /run/systemd/system ] || systemctl stop " + hostfiles.UnitName + "\n"
)

// deb is an ar archive of three members, as deb(5) lays down.
func deb(arch, maintainer string, programs tree, license []byte) ([]byte, error) {
	files := tree{"usr/lib/systemd/system/" + hostfiles.UnitName: {data: hostfiles.Unit}, "usr/share/doc/quorate/copyright": {data: license}}
	size := 0
	for name, program := range programs {
		files["usr/bin/"+name], size = program, size+len(program.data)
	}
	data, err := files.tarGz()
	if err != nil {
		return nil, err
	}
	// A tilde sorts a pre-release before its release.
	fields := fmt.Appendf(nil, control, strings.ReplaceAll(version.Version, "-", "~"), arch, maintainer, size>>10, description)
	scripts, err := tree{"control": {data: fields}, "postinst": {[]byte(reload), true}, "prerm": {[]byte(prerm), true}, "postrm": {[]byte(reload), true}}.tarGz()
	archive := appendMember([]byte("!<arch>\n"), "debian-binary", []byte("2.0\n"))
	return appendMember(appendMember(archive, "control.tar.gz", scripts), "data.tar.gz", data), err
}

func appendMember(archive []byte, name string, data []byte) []byte {
	archive = fmt.Appendf(archive, "%-16s%-12d%-6d%-6d%-8s%-10d`\n", name, timestamp.Unix(), 0, 0, "100644", len(data))
	return append(append(archive, data...), "\n"[:len(data)%2]...)
}
