package cli_test

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
)

const (
	header     = "apiVersion: quorate.dev/v1alpha1\nkind: EtcdCluster\nspec:\n  "
	threeHosts = "hosts: [{address: 10.0.0.20, zone: a}, {address: 'FD00:0::21', zone: b}, {address: Etcd.Example.com., zone: c}]"
	subnets    = "subnets: [{zone: eu-west-1a, cidr: 10.0.0.0/24}, {zone: eu-west-1b, cidr: 10.0.1.0/24}]"
	onAWS      = "\n  aws: {" + subnets + "}"
	kubeAWS    = "clusterName: kube\nregion: eu-west-1\nworkerCount: 3\nsubnets: [{availabilityZone: eu-west-1a, instanceCIDR: 10.0.0.0/24}]\n"
)

// fakeKubernetes is never reached: these commands refuse a cluster there before they open it.
type fakeKubernetes struct{}

func (fakeKubernetes) AddFlags(*pflag.FlagSet)                     {}
func (fakeKubernetes) Chosen() bool                                { return false }
func (fakeKubernetes) Open(string, string) (cluster.Handle, error) { return nil, fs.ErrInvalid }
func (fakeKubernetes) List(context.Context, bool) ([]v1alpha1.EtcdCluster, error) {
	return nil, fs.ErrInvalid
}

// withFile runs a command with a document on standard input, and returns all that it printed.
func withFile(t *testing.T, file string, args ...string) (string, error) {
	t.Helper()
	var out bytes.Buffer
	root := cli.New("quorate", fakeKubernetes{})
	root.SetIn(strings.NewReader(file))
	root.SetOut(&out)
	root.SetErr(&out)
	root.SetArgs(append(args, "-f", "-"))
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func mustRender(t *testing.T, file string, args ...string) string {
	t.Helper()
	out, err := withFile(t, file, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func mustContain(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("missing %q in:\n%s", phrase, text)
		}
	}
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestRenderingRefusesBadInputAndMakesNothing(t *testing.T) {
	one := func(address string) string { return header + "hosts: [{address: '" + address + "'}]" }
	for _, c := range []struct{ command, file, field, fix string }{
		{"hosts render", header + "replicas: 3", "spec.hosts", "list the machines"},
		{"hosts render", header + "hosts: [{address: a}, {address: b}]", "spec.hosts", "list 1, 3, 5 or 7"},
		{"hosts render", header + "hosts: [{address: 'fd00::1'}, {address: b}, {address: 'FD00:0::1'}]", "spec.hosts[2].address", "duplicate"},
		{"hosts render", header + "hosts: [{address: a, name: x}, {address: b, name: x}, {address: c}]", "spec.hosts[1].name", "duplicate"},
		{"hosts render", header + "hosts: [{address: a.b}, {address: a-b}, {address: c}]", "spec.hosts[1].address", "a new name"},
		{"hosts render", header + "hosts: [{address: a, zone: x}, {address: b}, {address: c, zone: z}]", "spec.hosts[1].zone", "every host a zone"},
		{"hosts render", header + threeHosts + "\n  placement: {zones: [a, b]}", "spec.hosts[2].zone", "unknown; use one of"},
		{"hosts render", header + threeHosts + "\n  placement: {leaderZone: d}", "leaderZone", "unknown"},
		{"hosts render", header + threeHosts + "\n  replicas: 5", "spec.replicas", "leave it out"},
		{"hosts render", header + threeHosts + "\n  replicas: 0", "spec.replicas", "start it first"},
		{"hosts render", one("10.0.0.256"), "spec.hosts[0].address", "use an IPv4 address"},
		{"hosts render", one("10.0.0.1:2379"), "spec.hosts[0].address", "no scheme, brackets or port"},
		{"hosts render", one("0.0.0.0"), "spec.hosts[0].address", "can reach"},
		{"hosts render", one("a;$(b)"), "spec.hosts[0].address", "DNS name"},
		{"hosts render", header + "hosts: [{address: a, name: ../b}]", "spec.hosts[0].name", "lower-case"},
		{"hosts render", header + "hosts: [{address: a, dataDevice: /dev/../etc/passwd}]", "dataDevice", "a path under /dev"},
		{"hosts render", header + "hosts: [{address: a, port: 80}]", "spec.hosts[0].port", "from 1024"},
		{"hosts render", one("10.0.0.9") + onAWS, "spec.aws", "quorate aws render"},
		{"hosts render --programs /nonexistent", one("a"), "etcd/3.7.4/etcd", "put one at"},
		{"hosts render --programs-url ftp://a", one("a"), "--programs-url", "https://"},
		{"hosts render --pair", header + threeHosts, "spec.hosts", "6, 10 or 14"},
		{"hosts render --pair", header + "hosts: [{address: a}, {address: b}, {address: c}, {address: d}, {address: e}, {address: f}]", "spec.hosts", "two zones with 3 machines in each"},
		{"up", one("127.0.0.2"), "spec.hosts", "quorate hosts render"},

		{"aws render", one("10.0.0.9"), "spec.aws.subnets", "list the subnets"},
		{"aws render", one("10.0.2.9") + onAWS, "spec.hosts[0].address", "outside every subnet for etcd; use an IPv4 address in 10.0.0.0/24 or 10.0.1.0/24"},
		{"aws render", one("10.0.0.3") + onAWS, "spec.hosts[0].address", "AWS reserves"},
		{"aws render", one("10.0.1.255") + onAWS, "spec.hosts[0].address", "AWS reserves"},
		{"aws render", header + "hosts: [{address: 10.0.0.9, zone: eu-west-1b}]" + onAWS, "spec.hosts[0].zone", "whose zone is eu-west-1a"},
		{"aws render", header + "replicas: 4" + onAWS, "spec.replicas", "use 1, 3, 5 or 7"},
		{"aws render", header + "placement: {zones: [eu-west-1c]}" + onAWS, "spec.placement.zones[0]", "unknown"},
		{"aws render", header + "aws: {subnets: [{zone: a, cidr: 10.0.0.0/24}]}", "spec.aws.subnets[0].zone", "unknown"},
		{"aws render", header + "aws: {subnets: [{zone: eu-west-1a, cidr: 10.0.0.1/24}]}", "spec.aws.subnets[0].cidr", "10.0.0.0/24"},
		{"aws render", header + "aws: {subnets: [{zone: eu-west-1a, cidr: nonsense}]}", "spec.aws.subnets[0].cidr", "IPv4 range"},
		{"aws render", header + "aws: {" + subnets + ", etcdSubnets: [{zone: eu-west-1a, cidr: 10.0.1.128/28}]}", "spec.aws.etcdSubnets[0].cidr", "overlaps 10.0.1.0/24"},
		{"aws render", header + "aws: {" + subnets + ", etcdSubnets: [{zone: us-east-1a, cidr: 10.0.9.0/28}]}", "spec.aws.etcdSubnets[0].zone", "one region"},
		{"aws render", header + "aws: {" + subnets + ", vpcCIDR: 10.0.0.0/24}", "spec.aws.subnets[1].cidr", "outside the VPC"},
		{"aws render", header + "aws: {" + subnets + ", instanceType: t2.small}", "spec.aws.instanceType", "Nitro"},
		{"aws render", header + "aws: {" + subnets + ", adminCIDRs: [0.0.0.0/0]}", "spec.aws.adminCIDRs[0]", "from /8"},
		{"aws render", header + "backup: {url: 'gs://bucket/main'}" + onAWS, "spec.backup.url", "only S3"},
		{"aws render", header + "backup: {url: 's3://bucket/${x}*'}" + onAWS, "spec.backup.url", "IAM policy"},
		{"aws render --without nobody", header + onAWS, "--without", "main-10-0-0-4"},
		{"aws render --pair", header + "replicas: 1" + onAWS, "spec.replicas", "use 3, 5 or 7"},

		{"aws render", kubeAWS, "spec.hosts", "control-plane machines"},
		{"aws render", kubeAWS + "etcdCount: 2", "etcdCount", "use 1, 3, 5 or 7;"},
		{"aws render", kubeAWS + "etcdCount: many", "line 5", "whole numbers"},
		{"aws render", kubeAWS + "etcdCount: 3\netcdIPs: [10.0.0.9]", "etcdCount", "leave it out"},
		{"aws render", kubeAWS + "etcdIPs: 10.0.0.9, 10.0.0.8, 10.0.0.9", "etcdIPs[2]: ", "duplicate"},
		{"aws render", kubeAWS + "etcdIPs: [10.0.0.9]\netcdSubnets: [{availabilityZone: eu-west-1b, instanceCIDR: 10.0.0.0/25}]", "etcdSubnets[0].instanceCIDR", "overlaps"},
		{"aws render", kubeAWS + "etcd: {count: 2}", "etcd.count", "use 1, 3, 5 or 7;"},
		{"aws render", kubeAWS + "etcdCount: 3\netcd: {count: 3}", "etcd.count", "keep one"},
		{"aws render", kubeAWS + "etcd: {subnets: [{name: B}]}", "etcd.subnets[0]", "name one of subnets"},
		{"aws render", "etcd: {count: 1}\nsubnets: [{availabilityZone: eu-west-1a, id: subnet-0a1b2c3d}]", "subnets[0]", "needs its instanceCIDR, and the file vpc.id"},
		{"aws render", "region: us-east-1\navailabilityZone: eu-west-1a\ninstanceCIDR: 10.0.0.0/24\netcdCount: 1", ": availabilityZone", "unknown in the region"},
	} {
		dir := filepath.Join(t.TempDir(), "cluster")
		out, err := withFile(t, c.file, append(strings.Fields(c.command), "--dir", dir)...)
		if err == nil {
			t.Errorf("%s took:\n%s", c.command, c.file)
			continue
		}
		mustContain(t, err.Error(), c.field, c.fix)
		if made, _ := filepath.Glob(filepath.Join(dir, "[^l]*")); len(made) > 0 || out != "" { // `up` takes its lock first.
			t.Errorf("%v, and yet it made %v and printed %q", err, made, out)
		}
	}
}

func TestNestedSettingsOfKubeAWSGiveTheSameClusterAsFlatOnes(t *testing.T) {
	const a, b = "{name: A, availabilityZone: eu-west-1a, instanceCIDR: 10.0.0.0/24, id: subnet-0a1b2c3d}", "{name: B, availabilityZone: eu-west-1a, instanceCIDR: 10.0.1.0/24}"
	render := func(file string) (out, document string) {
		dir := t.TempDir()
		out, err := withFile(t, "clusterName: demo\n"+file, "aws", "render", "--dir", dir)
		written, unread := os.ReadFile(filepath.Join(dir, "etcdcluster.yaml"))
		if err != nil || unread != nil {
			t.Fatalf("%s: %v, %v", file, err, unread)
		}
		return out, string(written)
	}
	const nested = "vpc: {id: vpc-0a1b2c3d}\netcd: {count: 1, instanceType: t3.medium, dataVolume: {size: 40, type: gp2}, subnets: [{name: A}]}\n"
	const flat = "vpcId: vpc-0a1b2c3d\netcdCount: 1\netcdInstanceType: t3.medium\netcdDataVolumeSize: 40\n"
	for subnets, flatSubnets := range map[string]string{a: "subnets: [" + a + "]", a + ", " + b: "subnets: [" + b + "]\netcdSubnets: [" + a + "]"} {
		out, got := render(nested + "subnets: [" + subnets + "]")
		if _, want := render(flat + flatSubnets); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		mustContain(t, out, "not used: etcd.dataVolume.type")
	}
}

func TestDedicatedMachinesAreRefusedOnKubernetes(t *testing.T) {
	if _, err := withFile(t, header+threeHosts, "apply", "main"); err == nil || !strings.Contains(err.Error(), "do not run on Kubernetes") {
		t.Errorf("got %v", err)
	}
}

func TestRenderingAgainKeepsTheCAsAndDropsFormerHosts(t *testing.T) {
	dir := t.TempDir()
	mustContain(t, mustRender(t, header+threeHosts, "plan", "--dir", dir), "does not exist yet", "survives the loss of any one zone")
	mustContain(t, mustRender(t, header+threeHosts, "hosts", "render", "--dir", dir), "main-fd00--21", "survives the loss of any one zone")
	mustContain(t, readText(t, dir, "clients", "kube-apiserver.flags"), "--etcd-servers=https://10.0.0.20:2379,https://[fd00::21]:2379,https://etcd.example.com:2379\n")
	mustContain(t, readText(t, dir, "clients", "kubeadm.yaml"), "external:", "https://[fd00::21]:2379", "keyFile: /etc/kubernetes/pki/apiserver-etcd-client.key")
	before := readText(t, dir, "hosts", "main-10-0-0-20", "pki", pki.PeerCACert)

	mustContain(t, mustRender(t, header+"hosts: [{address: 10.0.0.21}]", "hosts", "render", "--dir", dir), "has not been reached from here")
	if after := readText(t, dir, "hosts", "main-10-0-0-21", "pki", pki.PeerCACert); after != before {
		t.Error("the CA has changed")
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "hosts", "main-*")); len(left) != 1 {
		t.Errorf("there are files for %v", left)
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		if err == nil && !entry.IsDir() && info.Mode()&0o077 != 0 {
			t.Errorf("others can read %s", path)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
	if _, err := withFile(t, header+"replicas: 3", "up", "--dir", dir); err == nil || !strings.Contains(err.Error(), "dedicated machines") {
		t.Errorf("up in its directory: %v", err)
	}
}

func TestRenderingUsesTheCAsThatWereKeptOfALostCluster(t *testing.T) {
	dir := t.TempDir()
	mustRender(t, header+threeHosts, "hosts", "render", "--dir", dir)
	kept := readText(t, dir, "pki", pki.AuthorityFile)
	dir = t.TempDir()
	if err := pki.Dir(filepath.Join(dir, "pki")).Write(pki.Files{pki.AuthorityFile: []byte(kept)}); err != nil {
		t.Fatal(err)
	}
	mustRender(t, header+threeHosts, "hosts", "render", "--dir", dir)
	if readText(t, dir, "hosts", "main-10-0-0-20", "pki", pki.AuthorityFile) != kept {
		t.Error("a host has other CAs")
	}
}

func TestAStackKeepsEveryMachineUntilItsMemberHasLeft(t *testing.T) {
	dir := t.TempDir()
	listing := func(last string) string {
		return header + "hosts: [{address: 10.0.0.10}, {address: 10.0.1.10}, {address: " + last + "}]" + onAWS
	}
	mustContain(t, mustRender(t, listing("10.0.0.11"), "aws", "render", "--dir", dir), "losing zone eu-west-1a costs quorum")
	if _, err := withFile(t, listing("10.0.1.11"), "aws", "render", "--dir", dir); err == nil || !strings.Contains(err.Error(), "would drop main-10-0-0-11") {
		t.Fatalf("with the cluster never reached: %v", err)
	}

	known, err := hostdir.Dir(dir).Known()
	if known.Accepted = 1; err != nil || known.Write(hostdir.Dir(dir).RecordPath()) != nil { // As `status` would leave it.
		t.Fatal(err)
	}
	mustContain(t, mustRender(t, listing("10.0.1.11"), "aws", "render", "--dir", dir), "Instance10x0x0x11:", "Instance10x0x1x11:", "quorate apply")
}

func TestEachOfAPairHasItsOwnBackups(t *testing.T) {
	dir := t.TempDir()
	mustRender(t, header+"backup: {url: 's3://bucket/etcd/?region=eu-west-1'}"+onAWS, "aws", "render", "--pair", "--dir", dir)
	for _, name := range []string{"main-a", "main-b"} {
		mustContain(t, readText(t, dir, name, "etcdcluster.yaml"), "url: s3://bucket/etcd/"+name+"?region=eu-west-1\n")
	}
}

func TestAPairStaysAPair(t *testing.T) {
	dir, single := t.TempDir(), t.TempDir()
	mustRender(t, header+onAWS, "aws", "render", "--dir", single)
	mustRender(t, header+onAWS, "aws", "render", "--pair", "--dir", dir)
	mustRender(t, header+"replicas: 5"+onAWS, "aws", "render", "--pair", "--dir", dir) // It would refuse to drop a machine.
	for phrase, c := range map[string]struct{ file, flag, dir string }{
		"add --pair":       {header + onAWS, "--pair=false", dir},
		"leave out --pair": {header + onAWS, "--pair", single},
		"shares a stack":   {readText(t, dir, "main-a", "etcdcluster.yaml"), "--pair=false", filepath.Join(dir, "main-a")},
	} {
		if _, err := withFile(t, c.file, "aws", "render", c.flag, "--dir", c.dir); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("want %q, got %v", phrase, err)
		}
	}
}

func TestRenderingIntoTheUsersOwnDirectoryOverwritesNothing(t *testing.T) {
	dir, own := t.TempDir(), []string{"cluster.yaml", ".gitignore"}
	for _, name := range own {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	mustRender(t, kubeAWS+"etcdCount: 3", "aws", "render", "--dir", dir)
	for _, name := range own {
		mustContain(t, readText(t, dir, name), "mine")
	}
	for _, secret := range []string{"/cluster.json", "/pki/", "/users/", "/data/"} {
		mustContain(t, readText(t, dir, ".gitignore"), "\n"+secret+"\n")
	}
}

func TestALargeTemplateIsToBeDeployedThroughS3(t *testing.T) {
	for replicas, large := range map[string]bool{"3": false, "7": true} {
		out := mustRender(t, header+"replicas: "+replicas+onAWS, "aws", "render", "--pair", "--dir", t.TempDir())
		_, template, _ := strings.Cut(out, "AWSTemplateFormatVersion")
		if said := strings.Contains(out, "deploy it through S3"); said != large || (len(template) > 51_200) != large {
			t.Errorf("a pair of %s has %d bytes; said so: %t", replicas, len(template), said)
		}
	}
}

func TestTheExamplesForHostsRender(t *testing.T) {
	paths, _ := filepath.Glob("../../examples/hosts/*.yaml")
	if len(paths) == 0 {
		t.Fatal("there are no examples")
	}
	for _, path := range paths {
		file := readText(t, path)
		command, _, _ := strings.Cut(strings.TrimPrefix(file, "# quorate "), " -f ")
		mustContain(t, mustRender(t, file, append(strings.Fields(command), "--dir", t.TempDir())...), "survives the loss of 1 member")
	}
}
