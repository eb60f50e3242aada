//go:build e2e && linux

package dist

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/internal/sys/version"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/hosts/nspawn"
	"quorate.dev/quorate/test/local"
)

const (
	// programs is a directory that holds etcd/VERSION/etcd.
	programs  = "../../bin"
	noFailure = "Failed        0\n"
)

func TestMain(m *testing.M) {
	nspawn.Main(m, func() error {
		_, err := etcdbuild.Etcd(context.Background(), etcdbuild.Latest)
		return err
	})
}

// released is the absolute path of a release's file. %s in its name is the version.
func released(name string) string {
	absolute, _ := filepath.Abs("../../dist/release/" + strings.Replace(name, "%s", version.Version, 1))
	return absolute
}

func sh(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// drill is the main job: a cluster is started, and restarted under traffic with no failed request.
func drill(t *testing.T, program string) {
	t.Helper()
	c := local.Installed(t, program)
	c.Start()
	c.AwaitHealthy()
	local.Says(t, c.Run("drill"), noFailure)
}

func TestEveryPlatformHasItsPrograms(t *testing.T) {
	listed := sh(t, released(""), "sha256sum --check SHA256SUMS")
	if entries, _ := os.ReadDir(released("")); len(entries) != strings.Count(listed, ": OK")+1 {
		t.Errorf("of %d files, the checksums cover:\n%s", len(entries), listed)
	}
	var linux []string
	for _, platform := range strings.Fields(os.Getenv("QUORATE_DIST_PLATFORMS")) {
		system, arch, _ := strings.Cut(platform, "/")
		dir, names := t.TempDir(), []string{"quorate"}
		sh(t, dir, `tar -xzf "$1"`, released("quorate_%s_"+system+"_"+arch+".tar.gz"))
		if system == "linux" {
			names, linux = append(names, "quorate-agent"), append(linux, platform)
			sh(t, dir, `dpkg-deb --extract "$1" deb; cmp quorate deb/usr/bin/quorate; test "$(dpkg-deb --field "$1" Architecture)" = "$2"`, released("quorate_%s_"+arch+".deb"), arch)
		}
		for _, name := range names {
			info, err := buildinfo.ReadFile(filepath.Join(dir, name))
			if err != nil {
				t.Fatal(err)
			}
			for key, value := range map[string]string{"GOOS": system, "GOARCH": arch, "CGO_ENABLED": "0"} {
				if !slices.Contains(info.Settings, debug.BuildSetting{Key: key, Value: value}) {
					t.Errorf("%s for %s was built with %v", name, platform, info.Settings)
				}
			}
		}
	}
	if got := imagePlatforms(t); !slices.Equal(got, linux) {
		t.Errorf("the image is for %v, not %v", got, linux)
	}
}

func imagePlatforms(t *testing.T) (platforms []string) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	sh(t, dir, `tar -xf "$1"`, released("quorate_%s_image.tar"))
	top, err := layout.ImageIndexFromPath(dir)
	must(err)
	named, err := top.IndexManifest()
	must(err)
	index, err := top.ImageIndex(named.Manifests[0].Digest)
	must(err)
	images, err := index.IndexManifest()
	must(err)
	for _, image := range images.Manifests {
		platforms = append(platforms, image.Platform.String())
	}
	return platforms
}

func TestTheArchive(t *testing.T) {
	dir := t.TempDir()
	sh(t, dir, `tar -xzf "$1"`, released("quorate_%s_linux_"+runtime.GOARCH+".tar.gz"))
	drill(t, filepath.Join(dir, "quorate"))
}

// krew itself is not run. This checks, unpacks and links what the manifest names.
func TestTheKrewManifest(t *testing.T) {
	var manifest struct {
		Spec struct {
			Platforms []struct {
				Selector         struct{ MatchLabels map[string]string }
				URI, SHA256, Bin string
			}
		}
	}
	if err := yaml.Unmarshal([]byte(sh(t, released(""), "cat quorate.krew.yaml")), &manifest); err != nil {
		t.Fatal(err)
	}
	var platforms []string
	for _, entry := range manifest.Spec.Platforms {
		dir, platform := t.TempDir(), entry.Selector.MatchLabels["os"]+"/"+entry.Selector.MatchLabels["arch"]
		platforms = append(platforms, platform)
		sh(t, dir, `echo "$1  $2" | sha256sum --check; tar -xzf "$2"; test -x "$3"; ln -s "$3" kubectl-quorate`, entry.SHA256, released(path.Base(entry.URI)), entry.Bin)
		if platform == "linux/"+runtime.GOARCH {
			local.Says(t, sh(t, dir, "./kubectl-quorate --help; ./kubectl-quorate version"), "kubectl quorate", version.Version)
		}
	}
	if want := strings.Fields(os.Getenv("QUORATE_DIST_PLATFORMS")); !slices.Equal(platforms, want) {
		t.Errorf("it lists %v, not %v", platforms, want)
	}
}

func TestAClone(t *testing.T) {
	dir := t.TempDir()
	sh(t, "../..", `git clone -q "file://$PWD" "$1/source"; cd "$1/source"; CGO_ENABLED=0 GOBIN="$1/bin" go install ./cmd/...; rm -rf "$1/source"`, dir)
	drill(t, filepath.Join(dir, "bin", "quorate"))
}

func TestTheDebianPackage(t *testing.T) {
	etcd := "etcd/" + etcdbuild.Latest + "/etcd"
	document := "apiVersion: quorate.dev/v1alpha1\nkind: EtcdCluster\nspec:\n  hosts:\n"
	var machines []*nspawn.Machine
	for number := 11; number <= 13; number++ {
		m := nspawn.New(t, number)
		m.Copy(released("quorate_%s_"+runtime.GOARCH+".deb"), "root/quorate.deb")
		m.PowerOn()
		m.Run("dpkg --install /root/quorate.deb")
		machines = append(machines, m)
		document += fmt.Sprintf("  - {name: h%d, address: %s, dataDevice: %s}\n", number, nspawn.IPv4(number), nspawn.Disk)
	}
	first := machines[0]
	first.Write("root/cluster.yaml", document)
	first.Run("mkdir -p /root/.quorate/programs/" + filepath.Dir(etcd))
	first.Copy(filepath.Join(programs, etcd), "root/.quorate/programs/"+etcd)
	first.Run("cd /root; quorate hosts render -f cluster.yaml; cp -RL .quorate/hosts hosts")
	for _, m := range machines {
		m.Copy(first.Path(fmt.Sprint("root/hosts/h", m.Number)), "root/host")
		m.Run(`sh /root/host/install.sh; cmp /root/host/quorate-agent.service "$(systemctl show -P FragmentPath quorate-agent)"
			test ! -e /etc/systemd/system/quorate-agent.service`)
	}
	awaitHealthy(t, first)
	local.Says(t, first.Run("cd /root; quorate drill"), noFailure)

	// This is how an agent is upgraded.
	const agent = "systemctl show -P MainPID quorate-agent"
	second := machines[1]
	if before := second.Run(agent); before != second.Run("dpkg --install /root/quorate.deb >/dev/null; "+agent) {
		t.Error("installing the package again restarted the agent")
	}
	second.Run("systemctl restart quorate-agent")
	awaitHealthy(t, first)
	second.Run(`dpkg --remove quorate; test "$(systemctl is-active quorate-agent)" = inactive; ls /var/lib/quorate/etcd/member/wal/*.wal`)
}

func awaitHealthy(t *testing.T, m *nspawn.Machine) {
	t.Helper()
	local.Eventually(t, "a healthy cluster", func() bool { _, err := m.Try("cd /root; quorate status"); return err == nil })
}
