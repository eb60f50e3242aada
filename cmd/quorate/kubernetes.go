package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/kube/remote"
)

// kubernetes implements cli.Kubernetes with kubectl's flags.
type kubernetes struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	extras    []string
	flags     *pflag.FlagSet
}

func newKubernetes() *kubernetes {
	k := &kubernetes{rules: clientcmd.NewDefaultClientConfigLoadingRules(), flags: pflag.NewFlagSet("kubectl", pflag.ContinueOnError)}
	k.rules.DefaultClientConfig, k.overrides.ClusterDefaults = &clientcmd.DefaultClientConfig, clientcmd.ClusterDefaults
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&k.overrides, k.flags, names)
	k.flags.StringVar(&k.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file to use for CLI requests.")
	k.flags.StringArrayVar(&k.extras, "as-user-extra", nil, "User extras to impersonate, as KEY=VALUE")
	k.flags.String("cache-dir", "", "Accepted as by kubectl; nothing is cached")
	// The rest work too, and would bury each command's own flags in its help.
	k.flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"namespace", "context", "kubeconfig"}, flag.Name)
	})
	return k
}

func (k *kubernetes) AddFlags(flags *pflag.FlagSet) { flags.AddFlagSet(k.flags) }

func (k *kubernetes) Chosen() (chosen bool) {
	k.flags.VisitAll(func(flag *pflag.Flag) { chosen = chosen || flag.Changed })
	return chosen
}

func (k *kubernetes) config() clientcmd.ClientConfig {
	extras := map[string][]string{}
	for _, extra := range k.extras {
		if key, value, found := strings.Cut(extra, "="); found {
			extras[key] = append(extras[key], value)
			k.overrides.AuthInfo.ImpersonateUserExtra = extras
		}
	}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(k.rules, &k.overrides)
}

func (k *kubernetes) Open(name, namespace string) (cluster.Handle, error) {
	if k.overrides.Context.Namespace == "" {
		k.overrides.Context.Namespace = namespace
	}
	return remote.Open(k.config(), name)
}

func (k *kubernetes) List(ctx context.Context, allNamespaces bool) ([]v1alpha1.EtcdCluster, error) {
	return remote.List(ctx, k.config(), allNamespaces)
}
