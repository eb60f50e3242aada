package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/hosts/hostdir"
)

// Kubernetes is how the command line reaches clusters there.
type Kubernetes interface {
	// AddFlags adds kubectl's flags, and Chosen reports whether any of them was given.
	AddFlags(flags *pflag.FlagSet)
	Chosen() bool
	// Open takes the namespace from the flags, or else from the argument, or else from the kubeconfig.
	Open(name, namespace string) (cluster.Handle, error)
	List(ctx context.Context, allNamespaces bool) ([]v1alpha1.EtcdCluster, error)
}

// onKubernetes is never true by default: a missing directory must not send a restart to whatever
// cluster the kubeconfig names.
func (a *app) onKubernetes(name string) (bool, error) {
	named := name != "" || a.kubernetes.Chosen()
	if named && a.dir != "" {
		return false, errors.New("--dir names a local or hosts cluster, and a name or a kubectl flag one on Kubernetes; give only one")
	}
	return named || a.plugin && a.dir == "", nil
}

func (a *app) directory() (hostdir.Dir, error) {
	return hostdir.At(cmp.Or(a.dir, os.Getenv("QUORATE_DIR"), hostdir.DefaultPath))
}

// open reaches the cluster that the command names. The document may be nil.
func (a *app) open(name string, document *v1alpha1.EtcdCluster) (cluster.Handle, error) {
	switch remote, err := a.onKubernetes(name); {
	case strings.Contains(name, "/"):
		return nil, fmt.Errorf("%s is in the place of a cluster's name; a prefix of keys comes right after --prefix, and a namespace after -n", name)
	case err != nil:
		return nil, err
	case remote && document == nil:
		return a.kubernetes.Open(name, "")
	case remote && document.Spec.Dedicated():
		return nil, errors.New("spec.hosts: dedicated machines do not run on Kubernetes; remove spec.hosts and spec.aws, or use `quorate hosts render` and --dir")
	case remote && name != "" && name != document.Name:
		return nil, errors.New("the file describes " + document.Name + ", not " + name + "; correct one of them")
	case remote:
		return a.kubernetes.Open(document.Name, document.Namespace)
	}
	dir, err := a.directory()
	if err != nil {
		return nil, err
	}
	return dir.Open()
}

// action is the body of a command that has its cluster.
type action func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error

// onCluster makes a command of the form `VERB [CLUSTER]`.
func (a *app) onCluster(cmd *cobra.Command, act action) *cobra.Command {
	cmd.Use += " [CLUSTER]"
	cmd.Args, cmd.ValidArgsFunction = cobra.MaximumNArgs(1), cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.run(cmd, optional(args), nil, act) }
	return cmd
}

// onPrimary is onCluster for a verb that needs a running etcd. Any other trouble is the verb's to report.
func (a *app) onPrimary(cmd *cobra.Command, act action) *cobra.Command {
	return a.onCluster(cmd, func(ctx context.Context, handle cluster.Handle, screen *display.Screen) error {
		if c, _ := handle.Get(ctx); c != nil && c.Status.Standby != nil {
			return fmt.Errorf("%s is a standby, and runs no etcd; run this at the primary", c.Name)
		}
		return act(ctx, handle, screen)
	})
}

func (a *app) run(cmd *cobra.Command, name string, document *v1alpha1.EtcdCluster, act action) error {
	handle, err := a.open(name, document)
	if err != nil {
		return err
	}
	defer handle.Close()
	return act(cmd.Context(), handle, display.NewScreen(cmd.OutOrStdout()))
}

func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
