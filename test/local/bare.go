package local

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/sys/child"
	"quorate.dev/quorate/internal/wire/pki"
)

// Bare is an etcd cluster with no Quorate: one to adopt, or to measure against.
type Bare struct {
	Members []*BareMember
	// Authority is nil where there is no TLS. Like kubeadm, it uses one CA for clients and peers.
	Authority pki.Authority

	t       testing.TB
	command []string
	dir     string
}

// BareMember is one etcd process.
type BareMember struct {
	Name, ClientURL, PeerURL, DataDir string
	// Flags are added when it next starts.
	Flags []string
	// Wrapper is a program, and its arguments, that it is started through.
	Wrapper []string

	cmd    *exec.Cmd
	exited <-chan error
}

// NewBare returns a cluster that has not been started. The command runs etcd.
func NewBare(t testing.TB, command []string, size int, secure bool) *Bare {
	t.Helper()
	b := &Bare{t: t, command: command, dir: t.TempDir()}
	if secure {
		b.issue()
	}
	var record register.Record
	if err := record.EditRoster(plan.CreateHomes{Homes: make([]plan.NewHome, size)}.Edit); err != nil {
		t.Fatal(err)
	}
	for i, host := range record.Homes {
		m := &BareMember{Name: fmt.Sprint("main-", i), ClientURL: host.Address.ClientURL(secure), PeerURL: host.Address.PeerURL()}
		if m.DataDir = filepath.Join(b.dir, m.Name); !secure {
			m.PeerURL = member.PlainURL(m.PeerURL)
		}
		b.Members = append(b.Members, m)
	}
	t.Cleanup(b.Kill)
	return b
}

func (b *Bare) issue() {
	authority, err := pki.NewAuthority(time.Now())
	var files pki.Files
	if err == nil {
		files, err = authority.ForMember(nil, nil, time.Now())
	}
	if err == nil {
		files[pki.CACert], files[pki.TLSCert], files[pki.TLSKey] = files[pki.ClientCACert], files[pki.RootCert], files[pki.RootKey]
		files[pki.PeerCACert], files[pki.PeerCAKey] = authority[pki.ClientCACert], authority[pki.ClientCAKey]
		err = b.Credentials().Write(files)
	}
	if b.Authority = authority; err != nil {
		b.t.Fatal(err)
	}
}

// Credentials is a directory as spec.adopt.credentials wants it.
func (b *Bare) Credentials() pki.Dir { return pki.Dir(filepath.Join(b.dir, "pki")) }

// Start starts members, or else all, and does not wait for them.
func (b *Bare) Start(members ...*BareMember) {
	b.t.Helper()
	if len(members) == 0 {
		members = b.Members
	}
	var cluster []string
	for _, m := range b.Members {
		cluster = append(cluster, m.Name+"="+m.PeerURL)
	}
	for _, m := range members {
		args := append(slices.Concat(m.Wrapper, b.command),
			"--name="+m.Name, "--data-dir="+m.DataDir, "--initial-cluster="+strings.Join(cluster, ","),
			"--listen-client-urls="+m.ClientURL, "--advertise-client-urls="+m.ClientURL,
			"--listen-peer-urls="+m.PeerURL, "--initial-advertise-peer-urls="+m.PeerURL)
		for _, side := range []string{"--", "--peer-"} {
			if file := func(name string) string { return filepath.Join(string(b.Credentials()), name) }; b.Authority != nil {
				args = append(args, side+"cert-file="+file(pki.ServerCert), side+"key-file="+file(pki.ServerKey), side+"trusted-ca-file="+file(pki.CACert), side+"client-cert-auth")
			}
		}
		m.cmd = exec.CommandContext(context.Background(), args[0], append(args[1:], m.Flags...)...)
		m.cmd.Stdout, m.cmd.Stderr = io.Discard, io.Discard
		var err error
		if m.exited, err = child.Start(m.cmd); err != nil {
			b.t.Fatal(err)
		}
	}
}

// Stop signals the member, and waits until it has ended.
func (m *BareMember) Stop(signal syscall.Signal) {
	if m.cmd != nil {
		_ = m.cmd.Process.Signal(signal)
		<-m.exited
		m.cmd = nil
	}
}

// Kill ends every member.
func (b *Bare) Kill() {
	for _, m := range b.Members {
		m.Stop(syscall.SIGKILL)
	}
}

// Endpoints lists the client URLs.
func (b *Bare) Endpoints() []string {
	var endpoints []string
	for _, m := range b.Members {
		endpoints = append(endpoints, m.ClientURL)
	}
	return endpoints
}

// Client returns a client with etcd's defaults, for the given endpoints or else for all members.
func (b *Bare) Client(endpoints ...string) *clientv3.Client {
	b.t.Helper()
	if len(endpoints) == 0 {
		endpoints = b.Endpoints()
	}
	client, err := load.DialWith(endpoints, b.Credentials())
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() { _ = client.Close() })
	return client
}
