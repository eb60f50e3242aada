//go:build compat

package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	agecrypt "filippo.io/age"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/compat/surface"
	"quorate.dev/quorate/test/local"
)

var everyone = []string{"main-0", "main-1", "main-2"}

// usersAndBackups returns a spec with a user of each kind and encrypted backups, and the flags that read its store.
func usersAndBackups(t *testing.T) (spec string, store []string) {
	key, secrets, place := must(agecrypt.GenerateX25519Identity()), t.TempDir(), "file://"+t.TempDir()
	check(t, os.WriteFile(filepath.Join(secrets, "age.key"), []byte(key.String()), 0o600))
	return fmt.Sprintf(`placement: {zones: [a, b, c]}
backup: {url: %q, secretDir: %q, interval: 1s, recipients: [%s]}
auth: {users: [{name: app, permissions: [{prefix: /app/}]}, {name: web, credential: Password, permissions: [{prefix: /web/}]}]}`,
		place, secrets, key.Recipient()), []string{"--from", place, "--secret-dir", secrets}
}

// backedUp writes a key, waits until the store has it, and returns its revision.
func (m *mixed) backedUp(key string) int64 {
	m.t.Helper()
	client := m.Client()
	defer client.Close()
	put, err := client.Put(m.Context(), key, "")
	check(m.t, err)
	m.Await(key+" is backed up", func(s local.Status) bool { return s.Backup != nil && s.Backup.Revision >= put.Header.Revision })
	return put.Header.Revision
}

// rememberUsers copies the users' files as they are now, and returns a check that they still open what they should and no more.
func (m *mixed) rememberUsers() (kept func()) {
	copies := m.t.TempDir()
	check(m.t, os.CopyFS(copies, os.DirFS(filepath.Join(m.Dir, "users"))))
	return func() {
		m.t.Helper()
		for _, user := range []string{"app", "web"} {
			client, err := load.DialWith(m.Endpoints(), pki.Dir(filepath.Join(copies, user)))
			check(m.t, err)
			_, inside := client.Put(m.Context(), "/"+user+"/key", "")
			if _, outside := client.Get(m.Context(), "/seed/", clientv3.WithPrefix()); inside != nil || !errors.Is(outside, rpctypes.ErrPermissionDenied) {
				m.t.Errorf("%s inside its prefix: %v; outside: %v", user, inside, outside)
			}
			_ = client.Close()
		}
	}
}

// shown lists the fields of what a healthy cluster stores and prints, and its agents' metrics.
func (m *mixed) shown() map[string]surface.Set {
	m.t.Helper()
	shown := map[string]surface.Set{}
	for _, verb := range []string{"backup now", "backup verify", "backup list", "status"} {
		shown[verb] = surface.Fields(m.t, []byte(m.Run(append(strings.Fields(verb), "-o", "json")...)))
	}
	var pages []string
	for _, member := range m.AwaitHealthy().Members {
		_, page := local.Get(member.ProbeURL + "/metrics")
		pages = append(pages, page)
	}
	shown["metrics"] = surface.Metrics(m.t, pages...)
	for _, pattern := range []string{"cluster.json", "data/main-0/*.json", "run/main-0/config.json"} {
		paths := must(filepath.Glob(filepath.Join(m.Dir, pattern)))
		if len(paths) == 0 {
			m.t.Errorf("there is no %s", pattern)
		}
		for _, path := range paths {
			shown[must(filepath.Rel(m.Dir, path))] = surface.Fields(m.t, must(os.ReadFile(path)))
		}
	}
	return shown
}

// identity is what no change of programs may alter: who the cluster and its members are, and how it was founded.
func (m *mixed) identity() surface.Set {
	m.t.Helper()
	var stored struct {
		Record struct{ Founding, Hosts, Document json.RawMessage }
	}
	check(m.t, json.Unmarshal(must(os.ReadFile(filepath.Join(m.Dir, "cluster.json"))), &stored))
	if stored.Record.Founding == nil {
		m.t.Fatal("the record has no founding")
	}
	set, status := surface.Values(m.t, must(json.Marshal(stored))), m.Status()
	for _, member := range status.Members {
		set[fmt.Sprint(member.Name, " is ", member.ID, " of cluster ", status.ClusterID, " in epoch ", status.Epoch)] = true
	}
	return set
}

func TestWhatTheOldProgramsStoredIsOpenedWhole(t *testing.T) {
	t.Parallel()
	spec, store := usersAndBackups(t)
	m := upMixed(t, old, spec)
	keysKept, usersKept := m.Seed(), m.rememberUsers()
	// A restore gives the record and the store a second history.
	m.Run("restore", "--revision", fmt.Sprint(m.backedUp("/first-epoch")), "--confirm", "main")
	m.AwaitHealthy()
	m.backedUp("/before-the-snapshot")
	shown := m.shown()
	inTheOldLog := m.backedUp("/after-the-snapshot")
	then, identity := m.Dump("/"), m.identity()
	m.Stop()

	list := append([]string{"backup", "list", "-o", "json"}, store...)
	listed := surface.Values(t, []byte(m.Run(list...)))
	surface.Kept(t, "the ranges in the store", listed, surface.Values(t, []byte(m.use(today).Run(list...))))

	m.install(today, "default")
	m.Start()
	m.AwaitHealthy()
	m.mustRun(today, everyone...)
	surface.Kept(t, "the cluster's identity", identity, m.identity())
	keysKept()
	usersKept()

	// Every file is now written again by today's code, and the log goes on in the old store.
	m.Run("restart", "--wait")
	m.backedUp("/after-the-upgrade")
	now := m.shown()
	for what := range shown {
		surface.Kept(t, what, shown[what], now[what])
	}
	for _, reader := range []age{old, today} {
		m.use(reader).Run(append([]string{"backup", "verify", "--all"}, store...)...)
	}

	m.Run("restore", "--revision", fmt.Sprint(inTheOldLog), "--confirm", "main")
	m.AwaitHealthy()
	if restored := m.Dump("/"); restored != then {
		t.Errorf("the old backups give:\n%s\nand the cluster held:\n%s", restored, then)
	}
	usersKept()
}
