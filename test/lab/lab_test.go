//go:build linux

package lab

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestUpRefusesBadOptions(t *testing.T) {
	for want, options := range map[string]Options{
		"not -1":         {Nodes: -1, Domain: "cluster.local"},
		"not 17":         {Nodes: 17, Domain: "cluster.local"},
		"use 0 for none": {Nodes: 1, Domain: "cluster.local", DNSCache: -1},
		"cluster domain": {Nodes: 1, Domain: "a {\n}"},
	} {
		if err := options.validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", options, err, want)
		}
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	t.Setenv(HomeVariable, filepath.Join(t.TempDir(), "absent"))
	if _, err := Open(); !errors.Is(err, ErrNotUp) {
		t.Errorf("with no lab: got %v, want ErrNotUp", err)
	}
	t.Setenv(HomeVariable, "/var/lib/quorate-lab")
	if _, err := Open(); err == nil || !strings.Contains(err.Error(), "could not see") {
		t.Errorf("with a home that nodes hide: got %v", err)
	}
}

func TestNamesAreMadeAbsolute(t *testing.T) {
	l := &Lab{shape: shape{Domain: "corp.test"}}
	for name, want := range map[string]string{
		"db.shop":               "db.shop.svc.corp.test.",
		"db.shop.svc":           "db.shop.svc.corp.test.",
		"db.shop.svc.corp.test": "db.shop.svc.corp.test.",
		"other.test.":           "other.test.",
		"fd00:96::1":            "fd00:96::1",
	} {
		if got := l.qualify(name); got != want {
			t.Errorf("%s became %s, want %s", name, got, want)
		}
	}
}
