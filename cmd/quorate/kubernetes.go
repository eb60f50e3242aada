package main

import (
	"context"
	"slices"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/kube/remote"
)

// kubernetes implements cli.Kubernetes with kubectl's flags.
type kubernetes struct {
	config *genericclioptions.ConfigFlags
	flags  *pflag.FlagSet
}

func newKubernetes() *kubernetes {
	k := &kubernetes{config: genericclioptions.NewConfigFlags(true), flags: pflag.NewFlagSet("kubectl", pflag.ContinueOnError)}
	k.config.AddFlags(k.flags)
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

func (k *kubernetes) Open(name, namespace string) (cluster.Handle, error) {
	if *k.config.Namespace == "" {
		*k.config.Namespace = namespace
	}
	return remote.Open(k.config, name)
}

func (k *kubernetes) List(ctx context.Context, allNamespaces bool) ([]v1alpha1.EtcdCluster, error) {
	return remote.List(ctx, k.config, allNamespaces)
}
