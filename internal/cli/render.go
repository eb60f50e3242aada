package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/cli/display"
	"quorate.dev/quorate/internal/control/document"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/aws"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/hosts/hostfiles"
)

// render is what `hosts render` and `aws render` share.
type render struct {
	path                     *string
	pair                     bool
	programsDir, programsURL string

	dir        hostdir.Dir
	renderings []hostdir.Rendering
	programs   hostfiles.Programs
	// derived is set where the file is not itself the document of a cluster.
	derived bool
}

func addRenderFlags(cmd *cobra.Command) *render {
	r := &render{path: addFileFlag(cmd, true)}
	cmd.Flags().BoolVar(&r.pair, "pair", false, "for two zones: render NAME-a and NAME-b, with their majorities in opposite zones")
	cmd.Flags().StringVar(&r.programsDir, "programs", "", "directory with quorate, quorate-agent and etcd/VERSION/etcd for the hosts (default: programs in --dir, if it exists)")
	_ = cmd.MarkFlagDirname("programs")
	return r
}

// prepare checks everything, and writes nothing.
func (r *render) prepare(a *app, cmd *cobra.Command, check func(*v1alpha1.EtcdClusterSpec) *field.Error) (err error) {
	if a.kubernetes.Chosen() {
		return errors.New("dedicated machines do not run on Kubernetes; leave out kubectl's flags")
	}
	if r.dir, err = a.directory(); err != nil {
		return err
	}
	documents, err := r.read(cmd, check)
	if err != nil {
		return err
	}
	for _, document := range documents {
		dir := r.dir
		if r.pair {
			dir = hostdir.Dir(r.dir.Path(document.Name))
		}
		rendering, err := dir.Prepare(document)
		if err != nil {
			return err
		}
		r.renderings = append(r.renderings, rendering)
	}
	if err := r.checkPairing(); err != nil {
		return err
	}
	if r.programsDir == "" {
		r.programsDir = r.dir.Path("programs")
		if _, err := os.Stat(r.programsDir); err != nil && r.programsURL == "" {
			return nil
		}
	}
	var versions []string
	for _, rendering := range r.renderings {
		versions = append(versions, rendering.Known.Record.Founding.Path(rendering.Document.Spec.Version)...)
	}
	r.programs, err = hostfiles.FindPrograms(r.programsDir, r.programsURL, versions)
	return err
}

// checkPairing keeps a pair and a single cluster from taking over each other's machines.
func (r *render) checkPairing() error {
	first := r.renderings[0]
	if r.pair {
		if r.dir.Exists() {
			return fmt.Errorf("%s holds a single cluster; leave out --pair, or use another --dir", r.dir)
		}
		for _, host := range first.Hosts {
			if slices.ContainsFunc(r.renderings[1].Hosts, func(other plan.Entry) bool { return other.Address.Host == host.Address.Host }) {
				return fmt.Errorf("spec.hosts: %s would pass from one cluster to the other; keep the order of each zone's machines", host.Address.Host)
			}
		}
		return nil
	}
	if hostdir.Dir(r.dir.Path(hostfiles.PairNames(first.Document.Name)[0])).Exists() {
		return fmt.Errorf("%s holds a pair of clusters; add --pair, or use another --dir", r.dir)
	}
	above := hostdir.Dir(filepath.Dir(string(r.dir)))
	if _, err := os.Stat(above.Path(stackPolicyFile)); err == nil && !above.Exists() && first.Document.Spec.AWS != nil {
		return fmt.Errorf("this cluster shares a stack with another, whose machines its own template would delete; render the first file with --pair and --dir %s", above)
	}
	return nil
}

func (r *render) read(cmd *cobra.Command, check func(*v1alpha1.EtcdClusterSpec) *field.Error) ([]*v1alpha1.EtcdCluster, error) {
	source, err := document.Load(*r.path, cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	var written *v1alpha1.EtcdCluster
	rename := func(errs field.ErrorList) field.ErrorList { return errs }
	if r.derived = r.pair; aws.IsKubeAWS(source.Data) {
		file, err := aws.ReadKubeAWS(source.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source.Name, err)
		}
		if unread := file.Unread(); len(unread) > 0 {
			display.NewScreen(cmd.OutOrStdout()).Printf("Warning: these keys have no counterpart, and are not used: %s. Volumes are gp3, and encrypted.", strings.Join(unread, ", "))
		}
		written, rename, r.derived = file.Document(), file.Rename, true
	} else if written, err = source.Decode(); err != nil {
		return nil, err
	}
	if problem := check(&written.Spec); problem != nil {
		return nil, source.Refuse(field.ErrorList{problem})
	}
	documents, errs := []*v1alpha1.EtcdCluster{written}, field.ErrorList(nil)
	if r.pair {
		documents, errs = hostfiles.Pair(written)
	}
	for _, document := range documents {
		if len(errs) == 0 {
			errs = document.Validate()
			document.Spec.Default()
		}
	}
	return documents, source.Refuse(rename(errs))
}

// write prints the zone report, and then makes the files.
func (r *render) write(screen *display.Screen) error {
	for _, rendering := range r.renderings {
		report, err := zoneReport(rendering.Document)
		if err != nil {
			return err
		}
		screen.Print(display.Warnings(rendering.Document) + report)
	}
	if r.pair {
		screen.Print("Whichever zone is lost, exactly one of the two keeps quorum. They share no data.\n\n")
	}
	for _, rendering := range r.renderings {
		if err := hostfiles.Write(rendering, r.programs); err != nil {
			return err
		}
		screen.Printf("Wrote each machine's files to %s, and the clients' to %s.", rendering.Dir.Path("hosts"), rendering.Dir.Path("clients"))
		if err := r.advise(screen, rendering); err != nil {
			return err
		}
	}
	screen.Printf("Keep %s: it holds the CAs and private keys, and every later command needs it.", r.dir)
	return nil
}

func (r *render) advise(screen *display.Screen, rendering hostdir.Rendering) (err error) {
	file, dir := *r.path, shellQuote(string(rendering.Dir))
	if r.derived {
		if file, err = hostfiles.WriteDocument(rendering); err != nil {
			return err
		}
		screen.Printf("Its EtcdCluster is %s.", file)
	}
	switch {
	case rendering.Unapplied:
		screen.Printf("The cluster was last seen with another spec. Once any new machines are up, run `quorate apply --dir %s -f %s`.", dir, shellQuote(file))
	case rendering.Earlier != nil:
		screen.Printf("The cluster has not been reached from here, so these files are for a new one. If it runs already, run `quorate status --dir %s` and render again.", dir)
	}
	return nil
}
