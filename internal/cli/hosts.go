package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/aws"
	"quorate.dev/quorate/internal/sys/durable"
)

const stackPolicyFile = "stack-policy.json"

func (a *app) hostsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "render -f FILE", Short: "Write each machine's unit, credentials and cloud-init file, and the clients' settings", Args: cobra.NoArgs,
		Long: `Write into --dir the files for the machines that spec.hosts lists, and for their clients.

It contacts no machine. Run it again after editing the file: the CAs stay the same.`}
	r := addRenderFlags(cmd)
	cmd.Flags().StringVar(&r.programsURL, "programs-url", "", "where machines that boot from cloud-init download the files of --programs")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		screen := display.NewScreen(cmd.OutOrStdout())
		if err := r.prepare(a, cmd, needHosts); err != nil {
			return err
		}
		if err := r.write(screen); err != nil {
			return err
		}
		screen.Print("\nBoot each machine with its cloud-init.yaml, or copy its directory there and run `sh install.sh` as root.\n")
		switch {
		case r.programs.Dir == "":
			screen.Printf("With no --programs, each must already have the quorate package and /opt/quorate/etcd/%s/etcd.", r.renderings[0].Document.Spec.Version)
		case r.programs.URL == "":
			screen.Print("With no --programs-url, cloud-init.yaml works only on a machine that has the programs already.\n")
		}
		return nil
	}
	return parent("hosts", "Render the files for dedicated machines", cmd)
}

func needHosts(spec *v1alpha1.EtcdClusterSpec) *field.Error {
	switch {
	case spec.AWS != nil:
		return field.Forbidden(field.NewPath("spec", "aws"), "the file is for AWS; use `quorate aws render`")
	case len(spec.Hosts) == 0:
		return field.Required(field.NewPath("spec", "hosts"), "list the machines, each as {address: 10.0.0.20, zone: a}")
	}
	return nil
}

func (a *app) awsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "render -f FILE", Short: "Print a CloudFormation template, and write the files that its machines fetch", Args: cobra.NoArgs,
		Example: "  quorate aws render -f cluster.yaml --dir prod > stack.yaml",
		Long: `Print a CloudFormation template for an EtcdCluster with spec.aws, or for a kube-aws cluster.yaml.

The keys and programs that the machines fetch go into --dir. It never calls AWS.`}
	r := addRenderFlags(cmd)
	without := cmd.Flags().String("without", "", "leave out this member's instance and keep its volume, as the first step of rebuilding it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		screen := display.NewScreen(cmd.ErrOrStderr())
		if err := r.prepare(a, cmd, needAWS); err != nil {
			return err
		}
		template, err := aws.Template(r.renderings, member.Name(*without))
		if err != nil {
			return err
		}
		if err := r.write(screen); err != nil {
			return err
		}
		if err := durable.WriteFile(r.dir.Path(stackPolicyFile), []byte(aws.StackPolicy)); err != nil {
			return err
		}
		r.adviseOnStack(screen, len(template))
		_, err = cmd.OutOrStdout().Write(template)
		return err
	}
	return parent("aws", "Render a CloudFormation template for dedicated machines", cmd)
}

func needAWS(spec *v1alpha1.EtcdClusterSpec) *field.Error {
	if spec.AWS == nil {
		return field.Required(field.NewPath("spec", "aws", "subnets"), "list the subnets, each as {zone: eu-west-1a, cidr: 10.0.0.0/24}")
	}
	return nil
}

func (r *render) adviseOnStack(screen *display.Screen, size int) {
	advice := fmt.Sprintf("\nCreate the stack with the policy in %s. Then give the machines their files:\n", r.dir.Path(stackPolicyFile))
	for _, rendering := range r.renderings {
		advice += fmt.Sprintf("  aws s3 cp --recursive %s s3://BUCKET\n", shellQuote(rendering.Dir.Path("hosts")))
	}
	screen.Print(advice)
	if !r.programs.Complete() {
		screen.Printf("They lack programs: put quorate, quorate-agent and etcd/%s/etcd in %s, and render again.", r.renderings[0].Document.Spec.Version, r.programsDir)
	}
	if size > aws.MaxInlineTemplate {
		screen.Printf("The template has %d bytes, over CloudFormation's 51,200: deploy it through S3, with `aws cloudformation deploy --s3-bucket`.", size)
	}
}
