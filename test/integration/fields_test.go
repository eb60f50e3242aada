//go:build long

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"quorate.dev/quorate/test/fields"
	"quorate.dev/quorate/test/local"
)

// ownFlags are those that no two members share.
var ownFlags = regexp.MustCompile(`^--(name|data-dir|listen-.*|initial-.*|advertise-.*)=|members/main-\d+`)

// essence is what a user can see of a cluster, without its names, addresses and history.
func essence(t *testing.T, c *local.Cluster) string {
	t.Helper()
	status, client := c.AwaitHealthy(), c.Client()
	var lines []string
	for _, m := range status.Members {
		flags := slices.DeleteFunc(must(must(procfs.NewProc(m.EtcdPID)).CmdLine()), ownFlags.MatchString)
		lines = append(lines, fmt.Sprint(m.State, m.Version, m.UpToDate, flags))
	}
	for _, condition := range status.Conditions {
		lines = append(lines, fmt.Sprint(condition.Type, " ", condition.Status))
	}
	// root stays in etcd once auth has been on, and means nothing while it is off.
	users := slices.DeleteFunc(must(client.UserList(c.Context())).Users, func(name string) bool { return name == "root" })
	files, _ := os.ReadDir(filepath.Join(c.Dir, "users"))
	return strings.Join(append(lines, fmt.Sprint("auth ", must(client.AuthStatus(c.Context())).Enabled, users, files)), "\n")
}

func TestEditedClusterEqualsAFreshOne(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{"one", "two", "one-secrets", "two-secrets"} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	stages := fields.Stages("local", dir)
	c := local.Up(t, stages[0])
	check, seen := c.Seed(), map[string]bool{essence(t, c): true}
	for _, spec := range stages[1:] {
		c.Apply(spec)
		seen[essence(t, c)] = true
	}
	check()
	local.Says(t, essence(t, c), "--auto-compaction-retention=1h")
	// With no zones listed, members stay where they are, and so keep the zones that they had.
	zones := regexp.MustCompile(`ZoneResilient \w+`)
	if edited, fresh := essence(t, c), essence(t, local.Up(t, "")); zones.ReplaceAllString(edited, "") != zones.ReplaceAllString(fresh, "") || len(seen) != len(stages) {
		t.Errorf("after %d different stages it is\n%s\nand a fresh one is\n%s", len(seen), edited, fresh)
	}
}
