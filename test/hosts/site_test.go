//go:build e2e && linux

package hosts

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/hosts/nspawn"
	"quorate.dev/quorate/test/local"
)

func TestMain(m *testing.M) {
	nspawn.Main(m, func() error {
		if _, err := local.Program(); err != nil {
			return err
		}
		_, err := etcdbuild.Etcd(context.Background(), etcdbuild.Latest)
		return err
	})
}

// site is a cluster's directory and its machines, which are named h11, h12 and so on.
type site struct {
	*local.Cluster
	t        *testing.T
	machines map[int]*nspawn.Machine
	programs []string
}

func newSite(t *testing.T) *site {
	s := &site{Cluster: local.New(t), t: t, machines: map[int]*nspawn.Machine{}}
	quorate, _ := local.Program()
	programs, bin := t.TempDir(), filepath.Dir(quorate)
	for _, name := range []string{"quorate", "quorate-agent", "etcd/" + etcdbuild.Latest + "/etcd"} {
		copyFile(t, filepath.Join(bin, name), filepath.Join(programs, name))
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", nspawn.Address+":0")
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: http.FileServer(http.Dir(programs))}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	s.programs = []string{"--programs", programs, "--programs-url", "http://" + listener.Addr().String()}
	return s
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	data, err := os.ReadFile(from)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o755)
	}
	if err == nil {
		err = os.WriteFile(to, data, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func name(number int) string { return fmt.Sprint("h", number) }

// listing is a spec with the machines. They take the three kinds of address in turn, and the zones likewise.
func listing(zones string, numbers ...int) string {
	spec := "hosts:"
	for _, number := range numbers {
		address := []string{nspawn.IPv6(number), nspawn.DNSName(number), nspawn.IPv4(number)}[number%3]
		spec += fmt.Sprintf("\n- {name: %s, address: '%s', zone: %c, dataDevice: %s}", name(number), address, zones[(number-11)%len(zones)], nspawn.Disk)
	}
	return spec
}

func (s *site) render(spec string, flags ...string) string {
	s.t.Helper()
	return s.Run(append(append([]string{"hosts", "render", "-f", s.File(spec)}, s.programs...), flags...)...)
}

func (s *site) files(number int) string {
	for _, pattern := range []string{"hosts", "main-?/hosts"} {
		if found, _ := filepath.Glob(filepath.Join(s.Dir, pattern, name(number))); len(found) == 1 {
			return found[0]
		}
	}
	s.t.Fatalf("no files were rendered for %s", name(number))
	return ""
}

func (s *site) machine(number int) *nspawn.Machine {
	if s.machines[number] == nil {
		s.machines[number] = nspawn.New(s.t, number)
	}
	return s.machines[number]
}

// install is what a person does who has no cloud-init.
func (s *site) install(numbers ...int) {
	s.t.Helper()
	for _, number := range numbers {
		m := s.machine(number)
		m.Copy(s.files(number), "root/host")
		m.PowerOn()
		m.Run("sh /root/host/install.sh")
	}
}

func (s *site) awaitMembers(numbers ...int) local.Status {
	s.t.Helper()
	return s.Await(fmt.Sprint("the members are ", numbers), func(status local.Status) bool {
		for _, number := range numbers {
			if !status.Is(name(number), member.Serving) {
				return false
			}
		}
		return status.Healthy() && len(status.Members) == len(numbers)
	})
}

// absence is a time in which a member did not serve, by its agent's log.
type absence struct{ from, to time.Time }

func (s *site) absences(number int, since time.Time) []absence {
	var found []absence
	for line := range strings.Lines(s.machine(number).Journal()) {
		var entry struct {
			Time time.Time
			Msg  string
		}
		if json.Unmarshal([]byte(line), &entry) != nil || !strings.HasPrefix(entry.Msg, "the member is ") || entry.Time.Before(since) {
			continue
		}
		switch away, serving := len(found) > 0 && found[len(found)-1].to.IsZero(), entry.Msg == "the member is Serving"; {
		case away && serving:
			found[len(found)-1].to = entry.Time
		case !away && !serving:
			found = append(found, absence{from: entry.Time})
		}
	}
	return found
}

// step reports how long each part of a story takes, and ends the story at the first that fails.
func step(t *testing.T, what string, do func()) {
	t.Helper()
	began := time.Now()
	do()
	if t.Logf("%s: %s", what, time.Since(began).Round(100*time.Millisecond)); t.Failed() {
		t.FailNow()
	}
}
