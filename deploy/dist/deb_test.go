package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"net/mail"
	"regexp"
	"strings"
	"testing"
)

func TestThePackageHasAnAddressAndTellsSystemdOfItsRemoval(t *testing.T) {
	archive, err := deb("amd64", defaultMaintainer, tree{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	const headerSize = 60
	scripts, err := gzip.NewReader(bytes.NewReader(archive[bytes.Index(archive, []byte("control.tar.gz"))+headerSize:]))
	if err != nil {
		t.Fatal(err)
	}
	files, reader := map[string]string{}, tar.NewReader(scripts)
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		data, _ := io.ReadAll(reader)
		files[header.Name] = string(data)
	}
	if _, err := mail.ParseAddress(strings.TrimPrefix(regexp.MustCompile(`Maintainer: .*`).FindString(files["control"]), "Maintainer: ")); err != nil {
		t.Errorf("%v, in:\n%s", err, files["control"])
	}
	if !strings.Contains(files["postrm"], "systemctl daemon-reload") {
		t.Errorf("postrm is %q", files["postrm"])
	}
}
