//go:build e2e

package aws

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/test/local"
)

const (
	examples = "../../../examples/hosts/"
	twoZones = "aws:\n  subnets: [{zone: eu-west-1a, cidr: 10.1.0.0/24}, {zone: eu-west-1b, cidr: 10.1.1.0/24}]\n  hostedZone: {name: pair.internal}"
)

// render returns the cluster's directory and the template's path.
func render(t *testing.T, args ...string) (dir, template string) {
	t.Helper()
	c := local.New(t)
	out, err := c.Command(t.Context(), append([]string{"aws", "render"}, args...)...).Output()
	if err != nil {
		t.Fatalf("aws render %s: %v", strings.Join(args, " "), err)
	}
	return c.Dir, save(t, string(out))
}

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTemplatesPassCfnLint(t *testing.T) {
	t.Parallel()
	file := local.New(t).File
	// This is cfn-lint's own entry point. The launcher in conda-forge's package names a module that does not exist.
	args := []string{"-c", "from cfnlint.runner import main; main()", "--regions=eu-west-1", "--include-checks=I", "--template"}
	for _, flags := range [][]string{
		{"-f", examples + "aws.yaml"},
		{"-f", examples + "aws.yaml", "--without", "main-10-0-1-4"},
		{"-f", examples + "aws-existing-vpc.yaml"},
		{"-f", examples + "kube-aws.yaml"},
		{"-f", file("replicas: 7\nbackup: {url: 's3://safe'}\nrestoreFrom: {url: 's3://old/main'}\n" + twoZones), "--pair"},
		{"-f", file("replicas: 1\n" + twoZones), "--without", "main-10-1-0-4"},
		{"-f", file(twoZones + "\n  instanceType: m6id.large")},
		{"-f", file("aws:\n  vpcID: vpc-0123abcd\n  subnets: [{zone: eu-west-1a, cidr: 10.1.0.0/24, id: subnet-0123abcd}]\n  hostedZone: {name: etcd.internal, id: Z0123ABCD}")},
	} {
		_, template := render(t, flags...)
		args = append(args, template)
	}
	if out, err := tool(t.Context(), t, "cfn-lint/bin/python", args...).CombinedOutput(); err != nil {
		t.Errorf("cfn-lint: %v\n%s", err, out)
	}
}

func TestStacksAreCreatedInMoto(t *testing.T) {
	t.Parallel()
	m := startMoto(t)
	image := query[string](m, "Images[0].ImageId", "ec2", "describe-images")
	create := func(stack string, args ...string) (dir string, outputs map[string]string) {
		dir, template := render(t, args...)
		m.aws("cloudformation", "create-stack", "--stack-name", stack, "--template-body", "file://"+template, "--capabilities=CAPABILITY_IAM",
			"--stack-policy-body", "file://"+filepath.Join(dir, "stack-policy.json"),
			"--parameters", "ParameterKey=ImageId,ParameterValue="+image, "ParameterKey=S3PrefixListId,ParameterValue=pl-0123abcd")
		outputs = map[string]string{}
		for _, pair := range query[[][2]string](m, "Stacks[?StackStatus=='CREATE_COMPLETE'].Outputs[].[OutputKey,OutputValue]", "cloudformation", "describe-stacks", "--stack-name", stack) {
			outputs[pair[0]] = pair[1]
		}
		if outputs["Bucket"] == "" {
			t.Fatalf("the stack %s is not complete: %v", stack, outputs)
		}
		return dir, outputs
	}
	placed := func(outputs map[string]string, want ...string) {
		t.Helper()
		got := query[[]string](m, "NetworkInterfaces[].join(' ', [PrivateIpAddress, AvailabilityZone])", "ec2", "describe-network-interfaces", "--filters", "Name=vpc-id,Values="+outputs["VPC"])
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("the addresses are %q, not %q", got, want)
		}
	}

	dir, outputs := create("dealt", "-f", examples+"aws.yaml")
	placed(outputs, "10.0.0.4 eu-west-1a", "10.0.1.4 eu-west-1b", "10.0.2.4 eu-west-1c")
	// moto ignores a template's Encrypted, so the tests of internal/aws check that.
	if got := query[[]string](m, "Volumes[?Size==`20`].AvailabilityZone | sort(@)", "ec2", "describe-volumes"); fmt.Sprint(got) != "[eu-west-1a eu-west-1b eu-west-1c]" {
		t.Errorf("the data volumes are in %v", got)
	}
	if got := query[[]string](m, "Reservations[].Instances[].Tags[?Key=='Name'].Value[] | sort(@)", "ec2", "describe-instances"); fmt.Sprint(got) != "[main-10-0-0-4 main-10-0-1-4 main-10-0-2-4]" {
		t.Errorf("the instances are %v", got)
	}
	// A release's programs are dated 2000, and the next may be of the same size. `aws s3 sync` would pass it over.
	program := filepath.Join(dir, "hosts", "main-10-0-1-4", "program")
	for _, content := range []string{"old", "new"} {
		dated := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
		if err := errors.Join(os.RemoveAll(program), os.Symlink(save(t, content), program), os.Chtimes(program, dated, dated)); err != nil {
			t.Fatal(err)
		}
		m.aws("s3", "cp", "--recursive", filepath.Join(dir, "hosts"), "s3://"+outputs["Bucket"])
	}
	fetched := t.TempDir()
	m.aws("s3", "sync", "--exact-timestamps", "--delete", "s3://"+outputs["Bucket"]+"/main-10-0-1-4/", fetched)
	verify := exec.CommandContext(t.Context(), "sha256sum", "--check", "SHA256SUMS")
	verify.Dir = fetched
	if out, err := verify.CombinedOutput(); err != nil {
		t.Errorf("what a machine would fetch: %v\n%s", err, out)
	}
	if got, err := os.ReadFile(filepath.Join(fetched, "program")); string(got) != "new" {
		t.Errorf("a machine would fetch the program %q, %v", got, err)
	}
	if vpc := query[string](m, "RouteTables[0].VpcId", "ec2", "describe-route-tables", "--route-table-ids", outputs["RouteTable"]); vpc != outputs["VPC"] {
		t.Errorf("the output RouteTable is one of %s", vpc)
	}

	_, outputs = create("kube", "-f", examples+"kube-aws.yaml")
	placed(outputs, "10.0.0.20 eu-west-1a", "10.0.1.20 eu-west-1b", "10.0.2.20 eu-west-1c")

	example, err := os.ReadFile(examples + "aws-existing-vpc.yaml")
	if err != nil {
		t.Fatal(err)
	}
	vpc := query[string](m, "Vpc.VpcId", "ec2", "create-vpc", "--cidr-block=10.0.0.0/16")
	_, outputs = create("existing", "-f", save(t, strings.Replace(string(example), "vpc-0123456789abcdef0", vpc, 1)))
	placed(outputs, "10.0.10.10 eu-west-1a", "10.0.11.10 eu-west-1b", "10.0.12.10 eu-west-1c")

	_, outputs = create("pair", "--pair", "-f", local.New(t).File(twoZones))
	placed(outputs, "10.1.0.4 eu-west-1a", "10.1.0.5 eu-west-1a", "10.1.0.6 eu-west-1a", "10.1.1.4 eu-west-1b", "10.1.1.5 eu-west-1b", "10.1.1.6 eu-west-1b")
}
