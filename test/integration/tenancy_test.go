//go:build long || releases

package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/local"
)

func awaitWarning(c *local.Cluster, reason string, given bool) {
	c.Await(fmt.Sprintf("it is healthy, and the warning %s is %t", reason, given), func(s local.Status) bool {
		_, warned := summary.Warned(s.EtcdClusterStatus, reason)
		return s.Healthy() && warned == given
	})
}

func TestWhatIsDoneByHandIsNamedAndBreaksNoVerb(t *testing.T) {
	t.Parallel()
	plain := "tls: {client: Disabled}\ncompaction: {enabled: false}\nbackup: {url: \"file://" + t.TempDir() + "\"}"
	c := local.Up(t, plain)
	etcd, ctx := c.Client(), c.Context()
	var writers sync.WaitGroup
	for range 101 {
		writers.Go(func() {
			for range 100 {
				must(etcd.Put(ctx, "/busy", ""))
			}
		})
	}
	writers.Wait()
	awaitWarning(c, "NobodyCompacts", true)
	must(etcd.Compact(ctx, must(etcd.Put(ctx, "/busy", "")).Header.Revision))
	awaitWarning(c, "NobodyCompacts", false)

	for _, name := range []string{"root", "one", "two"} {
		must(etcd.UserAdd(ctx, name, "secret"))
	}
	awaitWarning(c, "SharedWithoutAuth", true)
	must(etcd.UserGrantRole(ctx, "root", "root"))
	must(etcd.AuthEnable(ctx))
	awaitWarning(c, summary.AuthByHand, true)
	local.Says(t, c.Run("env"), "Quorate has no password")
	c.Refused([]string{"drill"}, "set ETCDCTL_USER and ETCDCTL_PASSWORD")
	c.Env = append(c.Env, "ETCDCTL_USER=root:secret")
	for _, verb := range []string{"drill --writers=2", "defrag", "backup now", "backup verify", "certs status", "restore --confirm=main", "member replace main-0 --wait"} {
		c.Run(strings.Fields(verb)...)
	}
	awaitWarning(c, summary.AuthByHand, true)

	local.Says(t, c.Apply(plain+"\nauth: {enabled: true}"), "root gets a new password")
	awaitWarning(c, summary.AuthByHand, false)
	must(connectAs(t, c, "root").AuthDisable(c.Context()))
	awaitWarning(c, "AuthOffByHand", true)
}

func TestKeysAndRangesAreGrantedExactlyAndFilesAreWrittenInShape(t *testing.T) {
	t.Parallel()
	const users = `replicas: 1
auth:
  users:
  - {name: app, keys: [{key: /one}, {key: /a, rangeEnd: /c, access: Read}]}
  - {name: web, credential: Password}
`
	c, to := local.Up(t, users+"secrets: [{name: app, user: app}, {name: odd, namespace: elsewhere, user: web, keys: {a.pem: ca.crt, word: password}}]"), t.TempDir()
	local.Says(t, c.Run("credentials", "--to", to), "Wrote "+filepath.Join(to, "elsewhere", "odd"))
	local.Says(t, c.Run("credentials", "--to", to), "app is up to date")
	files := pki.Dir(filepath.Join(to, "app"))
	app := must(load.DialWith(strings.Split(string(must(files.Read("endpoints"))), ","), files))
	defer app.Close()
	for key, want := range map[string]string{"/one": "read write", "/one/more": "", "/a": "read", "/b/z": "read", "/c": ""} {
		var got []string
		for access, op := range map[int]clientv3.Op{0: clientv3.OpGet(key), 1: clientv3.OpPut(key, "")} {
			if _, err := app.Do(c.Context(), op); err == nil {
				got = append(got, []string{"read", "write"}[access])
			} else if !errors.Is(err, rpctypes.ErrPermissionDenied) {
				t.Fatal(err)
			}
		}
		if len(got) != len(strings.Fields(want)) || len(got) == 1 && got[0] != want {
			t.Errorf("%s allows %v, not %q", key, got, want)
		}
	}

	more := c.File(users + "  - {name: new}\nsecrets: [{name: odd, namespace: elsewhere, user: web, keys: {b.pem: ca.crt}}, {name: theirs}]")
	local.Says(t, c.Run("plan", "-f", more), "ends the tokens of web")
	c.Run("apply", "--wait", "-f", more)
	theirs := pki.Dir(filepath.Join(to, "theirs"))
	if err := theirs.Write(pki.Files{pki.TLSKey: []byte("mine")}); err != nil {
		t.Fatal(err)
	}
	c.Refused([]string{"credentials", "--to", to}, "theirs has files that Quorate did not write")
	if left := must(os.ReadDir(filepath.Join(to, "elsewhere", "odd"))); len(left) != 2 || left[1].Name() != "b.pem" || string(must(theirs.Read(pki.TLSKey))) != "mine" {
		t.Errorf("the files are %v, and the stranger's key is %s", left, must(theirs.Read(pki.TLSKey)))
	}
}

func TestAnAdoptionKeepsTheSettingsOfATunedCluster(t *testing.T) {
	t.Parallel()
	c := local.New(t)
	c.Env = append(c.Env, "NO_COLOR=1")
	old := local.NewBare(t, []string{must(local.Program()), "etcd"}, 3, false)
	for _, m := range old.Members {
		m.Flags = []string{"--heartbeat-interval", "300", "--election-timeout=3000", "--quota-backend-bytes=4294967296", "--snapshot-count=5000"}
		m.Wrapper = []string{"env", "ETCD_MAX_TXN_OPS=1000", "ETCD_MAX_REQUEST_BYTES=5000000"}
	}
	old.Start()
	must(old.Client().Put(c.Context(), "/old", ""))
	adopt := fmt.Sprintf("version: %s\nadopt: {endpoints: [\"%s\"]}", v1alpha1.DefaultVersion, strings.Join(old.Endpoints(), `", "`))
	file := c.File(adopt)
	printed := c.Run("plan", "-f", file)
	local.Says(t, printed, "quota goes from 4Gi to 2Gi", "max-txn-ops goes from 1000 to 128", "max-request-bytes goes from 5000000 to", "heartbeat-interval goes from 300 to 100",
		"snapshot-count goes from 5000", "compaction goes from off", "client TLS goes from Disabled to Mutual")

	_, manifest, _ := strings.Cut(printed, "\n---\n")
	kept := filepath.Join(t.TempDir(), "kept.yaml")
	if err := os.WriteFile(kept, []byte(manifest), 0o600); err != nil {
		t.Fatal(err)
	}
	if again := c.Run("plan", "-f", kept); strings.Contains(again, "goes from") {
		t.Errorf("the manifest still differs:\n%s", again)
	}
	c.Start("-f", c.File("tls: {client: Disabled}\n"+adopt))
	c.Await("the fall is an obstacle", func(s local.Status) bool {
		return s.Reason() == string(plan.ReasonAdoptionBlocked) && strings.Contains(s.Conditions[0].Message, "give spec.etcd.flags[max-txn-ops] either value")
	})
	c.Run("apply", "-f", kept)
	c.AwaitHealthy()
	var puts []clientv3.Op
	for i := range 1000 {
		puts = append(puts, clientv3.OpPut(fmt.Sprint("/many/", i), ""))
	}
	must(c.Client().Txn(c.Context()).Then(puts...).Commit())
	local.Says(t, c.Log("main-0"), "--quota-backend-bytes=4294967296", "--heartbeat-interval=300")
}

func TestASimpleTokenIsRenewedAfterEachRestore(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "backup: {url: \"file://"+t.TempDir()+"\"}\nauth: {tokens: Simple, users: [{name: app, credential: Password, permissions: [{prefix: /}]}]}")
	for range 2 {
		// The token must name an entry that a log which began again would not soon reach.
		root := c.Client()
		for range 300 {
			must(root.Put(c.Context(), "/filler", ""))
		}
		app := connectAs(t, c, "app")
		c.Run("backup", "now")
		c.Run("restore", "--confirm=main")
		must(app.Put(c.Context(), "/key", ""))
	}
	c.Run("drill", "--writers=2")
}
