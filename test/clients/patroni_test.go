//go:build e2e && linux

package clients

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/local"
)

// It renews its lease ten times as often as by default, and gives up on etcd in half the time.
const patroniConfig = `scope: db
name: %[1]s
restapi: {listen: "127.0.0.1:%[2]d", connect_address: "127.0.0.1:%[2]d"}
etcd3: {protocol: https, hosts: %[3]q, cacert: ca.crt, cert: tls.crt, key: tls.key%[7]s}
bootstrap:
  dcs: {ttl: 20, loop_wait: 1, retry_timeout: 5%[8]s}
  initdb: [no-sync]
  pg_hba: [host all all 127.0.0.1/32 trust, host replication all 127.0.0.1/32 trust]
postgresql:
  listen: "127.0.0.1:%[4]d"
  connect_address: "127.0.0.1:%[4]d"
  bin_dir: %[5]s
  data_dir: %[6]s/data
  pgpass: %[6]s/pgpass
  parameters: {unix_socket_directories: %[6]s}
  authentication: {superuser: {username: postgres}, replication: {username: replicator, password: replicator}}
`

type patroni struct {
	t             *testing.T
	api, port     int
	dir           string
	postgresTools string
	log           func() string
}

// startPatroni runs Debian's Patroni as the user postgres, since PostgreSQL refuses root.
func startPatroni(t *testing.T, c *local.Cluster, files pki.Dir, name string) *patroni {
	t.Helper()
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	dir, err := os.MkdirTemp("", "patroni-")
	if err != nil || len(servers) == 0 {
		t.Fatalf("run this test with `make e2e-clients`; PostgreSQL: %v, error: %v", servers, err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	p := &patroni{t: t, api: local.FreePort(t), port: local.FreePort(t), dir: dir, postgresTools: filepath.Dir(servers[len(servers)-1])}
	hosts := strings.ReplaceAll(strings.Join(c.Endpoints(), ","), "https://", "")
	var login, failsafe string
	if password, err := files.Read(pki.PasswordFile); err == nil { // As in the recipe.
		login, failsafe = fmt.Sprintf(", username: patroni, password: %q, use_proxies: true", password), ", failsafe_mode: true"
	}
	config := fmt.Sprintf(patroniConfig, name, p.api, hosts, p.port, p.postgresTools, dir, login, failsafe)
	const script = `printf %s "$0" >patroni.yaml; cp "$1"/*.crt "$1"/tls.key .; chown -R postgres .; exec setpriv --reuid=postgres --regid=postgres --clear-groups patroni patroni.yaml`
	cmd := exec.CommandContext(context.Background(), "sh", "-ec", script, config, string(files))
	cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + dir}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // It then stops PostgreSQL.
	p.log = local.Background(t, cmd)
	return p
}

// standing changes with any failover, demotion or restart.
type standing struct {
	State, Role string
	Timeline    int
	Started     string `json:"postmaster_start_time"`
}

func (p *patroni) standing() (s standing) {
	_, body := local.Get(fmt.Sprintf("http://127.0.0.1:%d/patroni", p.api))
	_ = json.Unmarshal([]byte(body), &s) // It is empty until Patroni answers.
	return s
}

func (p *patroni) sql(statement string) string {
	out, _ := exec.CommandContext(p.t.Context(), filepath.Join(p.postgresTools, "psql"), "-XAt", "-h", "127.0.0.1", "-p", fmt.Sprint(p.port), "-U", "postgres", "-c", statement).CombinedOutput()
	return strings.TrimSpace(string(out))
}

// control runs patronictl, and waits until every member has followed.
func (p *patroni) control(verb string) {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), "patronictl", "-c", "patroni.yaml", verb, "--wait")
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=/usr/bin:/bin", "HOME=" + p.dir}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "Success") {
		p.t.Fatalf("patronictl %s: %v\n%s", verb, err, out)
	}
}

func startPair(t *testing.T, c *local.Cluster, files pki.Dir) (primary, replica *patroni) {
	primary = startPatroni(t, c, files, "first")
	local.Eventually(t, "a primary", func() bool { return primary.sql("create table kept as select 1 as n") == "SELECT 1" })
	replica = startPatroni(t, c, files, "second")
	local.Eventually(t, "a replica", func() bool {
		s := replica.standing()
		return s.Role == "replica" && s.State == "running" && s.Timeline > 0 && replica.sql("select n from kept") == "1"
	})
	return primary, replica
}

const renewed = "the leader with the lock"

// outlast waits until the primary has renewed its lock for longer than it goes on trying a request, or has given up.
func (p *patroni) outlast() {
	before := strings.Count(p.log(), renewed)
	local.Eventually(p.t, "Patroni to renew its lock", func() bool { return strings.Count(p.log(), renewed) > before+25 || strings.Contains(p.log(), "demot") })
}

func TestPatroniByItsRecipeStaysPrimary(t *testing.T) {
	spec := fmt.Sprintf("backup: {url: \"file://%s\", interval: 1s}\n%s", t.TempDir(), recipe("patroni"))
	c := local.Up(t, spec)
	primary, replica := startPair(t, c, secret(t, c, "patroni-etcd"))
	before := fmt.Sprint(primary.standing(), replica.standing())
	for _, step := range [][]string{
		{"apply", "--wait", "-f", c.File(strings.Replace(spec, "  users:\n", "  users:\n    - {name: other}\n", 1))},
		{"restart", "--wait"},
		{"restore", "--confirm=main"},
	} {
		paused := step[0] == "restart" // As in the recipe.
		if paused {
			primary.control("pause")
		}
		c.Run(step...)
		if paused {
			primary.control("resume")
		}
		primary.outlast()
		if after := fmt.Sprint(primary.standing(), replica.standing()); after != before || strings.Contains(primary.log(), "demot") {
			t.Fatalf("before %s: %s\nafter: %s", step[0], before, after)
		}
	}
	local.Says(t, primary.sql("update kept set n = 2"), "UPDATE 1")

	// Its watch must have come through the restore too.
	config := must(c.Client().Get(c.Context(), "/service/db/config")).Kvs[0].Value
	must(c.Client().Put(c.Context(), "/service/db/config", strings.Replace(string(config), `"ttl":20`, `"ttl":21`, 1)))
	local.Eventually(t, "Patroni to see a change", func() bool {
		_, body := local.Get(fmt.Sprintf("http://127.0.0.1:%d/config", replica.api))
		return strings.Contains(body, `"ttl": 21`)
	})
}

func TestPatroniDoesNotFailOver(t *testing.T) {
	c := local.Up(t, "replicas: 3")
	primary, replica := startPair(t, c, hostdir.Dir(c.Dir).Credentials())
	lock := func() string {
		held, err := c.Client().Get(c.Context(), "/service/db/leader")
		if err != nil || len(held.Kvs) != 1 {
			t.Fatalf("the leader's lock: %v, %v", held, err)
		}
		return fmt.Sprintf("%s since revision %d under lease %x", held.Kvs[0].Value, held.Kvs[0].CreateRevision, held.Kvs[0].Lease)
	}
	all := func() string { return fmt.Sprint(primary.standing(), replica.standing(), lock()) }
	before := all()

	disturb(t, c)
	renewals := strings.Count(primary.log(), renewed)
	local.Eventually(t, "Patroni to renew its lock", func() bool { return strings.Count(primary.log(), renewed) > renewals+1 })
	if after := all(); after != before || strings.Contains(primary.log(), "demot") {
		t.Errorf("before: %s\nafter:  %s", before, after)
	}
	local.Says(t, primary.sql("update kept set n = 2"), "UPDATE 1")
	local.Eventually(t, "the replica to follow", func() bool { return replica.sql("select n from kept") == "2" })
	t.Logf("%s; it renewed its lock %d times, and retried %d requests", before, renewals, strings.Count(primary.log(), "ERROR: Request to server"))

	c.Stop() // This shows that a demotion would have been noticed.
	local.Eventually(t, "the primary to give up with no etcd", func() bool { return strings.Contains(primary.log(), "demot") })
}
