//go:build e2e && linux

package e2e

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/lab"
)

const (
	chart             = "../../deploy/chart"
	examples          = "../../examples/kubernetes/"
	operatorNamespace = "quorate"
	// patience bounds every wait. Nothing here should need half of it.
	patience = 4 * time.Minute
)

var (
	image         = flag.String("image", "", "the operator's image, which the lab's nodes have")
	program       = flag.String("quorate", "../../bin/quorate", "the command line under test")
	useKubeconfig = flag.Bool("use-kubeconfig", false, "test the cluster in KUBECONFIG, which has the operator, and not the lab")

	kube client.WithWatch
	// theLab is nil with -use-kubeconfig.
	theLab *lab.Lab
)

func TestMain(m *testing.M) {
	flag.Parse()
	controllerlog.SetLogger(logr.Discard())
	scratch, err := os.MkdirTemp("", "quorate-e2e")
	if err == nil {
		defer os.RemoveAll(scratch)
		err = prepare(scratch)
	}
	if err != nil {
		log.Panic(err)
	}
	m.Run()
}

func prepare(scratch string) error {
	config, err := genericclioptions.NewConfigFlags(false).ToRESTConfig()
	if err != nil {
		return err
	}
	if err := v1alpha1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	config.QPS = -1
	if kube, err = client.NewWithWatch(config, client.Options{Scheme: scheme.Scheme}); err != nil {
		return err
	}
	if err := putOnPath(scratch); err != nil || *useKubeconfig {
		return err
	}
	if theLab, err = lab.Open(); err != nil {
		return err
	}
	return installOperator()
}

// putOnPath offers the command line under its own name and as a plugin of kubectl.
func putOnPath(dir string) error {
	target, err := filepath.Abs(*program)
	if err != nil {
		return err
	}
	for _, name := range []string{"quorate", "kubectl-quorate"} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return os.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

// installOperator does not wait for a Prometheus to find each new replica.
func installOperator(values ...string) error {
	return helmUpgrade(append(values, "minReadySeconds=0")...)
}

// helmUpgrade installs or upgrades the chart, with its defaults but for the given values.
func helmUpgrade(values ...string) error { return installChart(chart, *image, values...) }

func installChart(chart, image string, values ...string) error {
	cut := strings.LastIndex(image, ":")
	if cut < 0 {
		return fmt.Errorf("-image is %q: give the operator's image with its tag", image)
	}
	args := []string{"upgrade", "--install", "quorate", chart, "--namespace", operatorNamespace, "--create-namespace", "--reset-values", "--take-ownership", "--force-conflicts"}
	for _, value := range append([]string{"image.repository=" + image[:cut], "image.tag=" + image[cut+1:]}, values...) {
		args = append(args, "--set", value)
	}
	if _, err := execute("", "helm", args...); err != nil {
		return err
	}
	return awaitOperator()
}

func awaitOperator() error {
	_, err := execute("", "kubectl", "rollout", "status", "deployment/quorate-operator", "--namespace", operatorNamespace)
	return err
}

// execute returns all that a program prints. It outlives a test's context, for the sake of cleanups.
func execute(stdin, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, output)
	}
	return string(output), err
}

func run(t testing.TB, name string, args ...string) string {
	t.Helper()
	output, err := execute("", name, args...)
	must(t, err)
	return output
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// eventually repeats check until it passes.
func eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s: %v", patience, what, err)
		}
	}
}

// meanwhile repeats check in the background, until it fails the test or the returned function is called.
func meanwhile(t testing.TB, check func() error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if err := check(); err != nil && ctx.Err() == nil {
				t.Errorf("at %s: %v", time.Now().Format(time.StampMilli), err)
				return
			}
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return stop
}

// holds shows that something does not happen, which takes time.
func holds(t testing.TB, period time.Duration, check func() error) {
	stop := meanwhile(t, check)
	time.Sleep(period)
	stop()
}
