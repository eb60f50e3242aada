//go:build long || ci

package backup

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/local"
)

func TestASuccessorServesTheOldClients(t *testing.T) {
	t.Parallel()
	store, secrets, key := newStore(t), t.TempDir(), must(age.GenerateX25519Identity())(t)
	check(t, os.WriteFile(filepath.Join(secrets, "age.key"), []byte(key.String()), 0o600))
	const users = "replicas: 1\nauth: {users: [{name: app, credential: Password, permissions: [{prefix: /}]}]}\n"
	old := local.Up(t, users+store.spec())
	awaitBackup(old, 1)
	local.Says(t, old.Run("status"), "CA and passwords are not in it")
	spec := users + store.spec(fmt.Sprintf("secretDir: %q, recipients: [%s]", secrets, key.Recipient()))
	old.Apply(spec)
	old.Await("the credentials are stored", func(s local.Status) bool { return s.Backup != nil && s.Backup.HasCredentials })
	want := write(old, t, "kept")
	awaitBackup(old, want.revision)
	old.Stop()

	// serves tries the files that the old cluster gave to a user with a password, and to root.
	serves := func(c *local.Cluster) error {
		for _, files := range []pki.Dir{hostdir.Dir(old.Dir).User("app"), hostdir.Dir(old.Dir).Credentials()} {
			client, err := load.DialWith(c.Endpoints(), files)
			if err != nil {
				return err
			}
			defer client.Close()
			if _, err := client.Get(c.Context(), "/key/0"); err != nil {
				return err
			}
		}
		return nil
	}
	ca := func(c *local.Cluster) string { return string(must(hostdir.Dir(c.Dir).Authority())(t)[pki.ClientCAKey]) }
	copied := local.Up(t, fmt.Sprintf("%srestoreFrom: {url: %q, secretDir: %q}", users, store.url(), secrets))
	if ca(copied) == ca(old) {
		t.Error("a copy has taken its source's CA, unasked")
	}
	copied.Stop()
	successor := fmt.Sprintf("%s\nrestoreFrom: {url: %q, as: {id: disaster, kind: Successor}}", spec, store.url())
	for _, manifest := range []string{
		fmt.Sprintf("%srestoreFrom: {url: %q, secretDir: %q, credentials: Inherit}", users, store.url(), secrets),
		successor,
		successor, // Its request is spent.
	} {
		heir := local.Up(t, manifest)
		check(t, serves(heir))
		mustHold(heir, t, want)
		local.Says(t, heir.Run("status"), "the clients keep their CA and passwords")
		if manifest == successor {
			awaitBackup(heir, 1)
		}
		heir.Stop()
	}
}
