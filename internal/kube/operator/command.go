// Package operator runs one coordinator for each EtcdCluster. Every replica observes every cluster and
// serves metrics; the one that holds the Lease also acts.
package operator

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"quorate.dev/quorate/internal/core/fleet"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/sys/version"
)

// Options configure an operator.
type Options struct {
	manifest.Settings
	// WatchNamespace is empty for all namespaces.
	WatchNamespace string
	// LeaseName names the Lease, in the operator's namespace, that its replicas compete for.
	LeaseName     string
	CollectPeriod time.Duration
	// Listen is the address of /metrics, /livez and /readyz.
	Listen string
	Limits fleet.Limits
}

func (o *Options) validate() error {
	switch {
	case o.AgentImage == "":
		return errors.New("--agent-image is required: name the image that this operator runs from")
	case o.CollectPeriod < time.Second || o.CollectPeriod > 10*time.Minute:
		return fmt.Errorf("--collect-period is %s: use a time from 1s to 10m", o.CollectPeriod)
	case min(o.Limits.Rollouts, o.Limits.RestartsPerNode, o.Limits.Defragmentations, o.Limits.DefragmentationsPerNode, o.Limits.Failures) < 0:
		return errors.New("one of the --max- flags is negative: use a count, or 0 for no limit")
	case o.User < 0:
		return fmt.Errorf("--member-user is %d: use a user ID, or 0 to let the platform choose one", o.User)
	}
	return nil
}

// Command is `quorate operator`.
func Command() *cobra.Command {
	var options Options
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	command := &cobra.Command{
		Use:   "operator",
		Short: "Run the Kubernetes operator",
		Long:  "Runs the EtcdClusters of one namespace or of all. The Helm chart and deploy/install.yaml start this in a pod.",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := options.validate(); err != nil {
				return err
			}
			kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil)
			config, err := kubeconfig.ClientConfig()
			if err != nil {
				return fmt.Errorf("find the API server (run in a pod, or pass --kubeconfig): %w", err)
			}
			config.UserAgent = "quorate-operator/" + version.Version
			namespace, _, _ := kubeconfig.Namespace()
			options.OperatorNamespace = cmp.Or(options.OperatorNamespace, namespace)
			resolver, _ := os.ReadFile("/etc/resolv.conf") // Outside a pod there is no domain to find.
			options.Domain = cmp.Or(options.Domain, clusterDomain(string(resolver)))

			log := slog.New(slog.NewJSONHandler(command.ErrOrStderr(), nil))
			controllerlog.SetLogger(logr.FromSlogHandler(log.Handler()))
			klog.SetSlogLogger(log)
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			spareMemory(ctx)
			return Run(ctx, config, options, log)
		},
	}
	flags := command.Flags()
	flags.StringVar(&rules.ExplicitPath, "kubeconfig", "", "kubeconfig file, when not in a pod")
	flags.StringVar(&options.WatchNamespace, "watch-namespace", "", "run the clusters of only this namespace")
	flags.StringVar(&options.OperatorNamespace, "operator-namespace", "", "namespace of the operator's pods and Lease (default: the current one)")
	flags.StringVar(&options.LeaseName, "lease-name", manifest.OperatorName, "name of the Lease that replicas compete for")
	flags.DurationVar(&options.CollectPeriod, "collect-period", 15*time.Second, "how often every member's figures are collected; changes of state arrive at once")
	flags.StringVar(&options.Listen, "listen", ":8080", "address of /metrics, /livez and /readyz")
	flags.StringVar(&options.AgentImage, "agent-image", "", "image that new and updated members copy their agent from")
	flags.StringVar(&options.EtcdRepository, "etcd-repository", manifest.DefaultEtcdRepository, "default repository of etcd's images")
	flags.StringVar(&options.Domain, "cluster-domain", "", "DNS domain of the Kubernetes cluster (default: from the pod's search path)")
	flags.StringSliceVar(&options.ClusterIssuers, "cluster-issuers", nil, "cert-manager's ClusterIssuers that spec.tls.issuer may name; * for all")
	flags.Int64Var(&options.User, "member-user", manifest.DefaultUser, "user and group ID of members; 0 lets the platform choose, as on OpenShift")
	limits, usual := &options.Limits, fleet.DefaultLimits
	flags.IntVar(&limits.Rollouts, "max-rollouts", usual.Rollouts, "most clusters whose healthy members are being updated; 0 is no limit, here and below")
	flags.IntVar(&limits.RestartsPerNode, "max-restarts-per-node", usual.RestartsPerNode, "most healthy members of one node that are being updated")
	flags.IntVar(&limits.Defragmentations, "max-defragmentations", usual.Defragmentations, "most members that are being defragmented by routine")
	flags.IntVar(&limits.DefragmentationsPerNode, "max-defragmentations-per-node", usual.DefragmentationsPerNode, "the same, of one node")
	flags.IntVar(&limits.Failures, "max-failed-rollouts", usual.Failures, "how many rollouts may leave a member down before only healing and reverts begin")
	return command
}

// clusterDomain reads the domain from a pod's resolv.conf, whose search path has svc.DOMAIN.
func clusterDomain(resolvConf string) string {
	for line := range strings.Lines(resolvConf) {
		fields := strings.Fields(line)
		// The first entry is NAMESPACE.svc.DOMAIN, and a namespace may be named svc.
		if len(fields) >= 3 && fields[0] == "search" && strings.HasPrefix(fields[2], "svc.") {
			return strings.TrimSuffix(strings.TrimPrefix(fields[2], "svc."), ".")
		}
	}
	return "cluster.local"
}
