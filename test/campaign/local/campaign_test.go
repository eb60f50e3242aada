//go:build e2e

package local

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"quorate.dev/quorate/test/campaign"
	"quorate.dev/quorate/test/local"
)

var (
	seed     = flag.Uint64("seed", 1, "the first cluster's seed; the others count up from it")
	faults   = flag.Int("faults", 16, "how many faults strike each cluster")
	clusters = flag.Int("clusters", 2, "how many clusters run side by side")
)

// programVariable names quorate for the test binary that runs inside the namespaces.
const programVariable = "QUORATE_CAMPAIGN_PROGRAM"

// builds are made before the tests enter their namespace, from which no module can be fetched.
var builds []func() error

func needs(build func() error) bool {
	builds = append(builds, build)
	return true
}

func TestMain(m *testing.M) {
	if os.Getenv(programVariable) != "" {
		out, err := exec.CommandContext(context.Background(), "sh", "-ec", routeByMark).CombinedOutput()
		if err = errors.Join(err, groupOfThrottles(os.Getppid()).join()); err != nil {
			fmt.Fprintf(os.Stderr, "set up the network and the control group: %v\n%s", err, out)
			os.Exit(1)
		}
		os.Exit(m.Run())
	}
	program, err := local.Program()
	for _, build := range builds {
		err = errors.Join(err, build())
	}
	group := groupOfThrottles(os.Getpid())
	if err = errors.Join(err, os.Mkdir(group.dir, 0o700)); err == nil {
		inside := exec.Command("/proc/self/exe", os.Args[1:]...) //nolint:noctx // It has the test's own time limit.
		inside.Env, inside.Stdout, inside.Stderr = append(os.Environ(), programVariable+"="+program), os.Stdout, os.Stderr
		inside.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
		err = inside.Run()
		_ = os.Remove(group.dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "the campaign, which needs root:", err)
		os.Exit(1)
	}
}

func options(seed uint64, faults int) campaign.Options {
	return campaign.Options{Seed: seed, Faults: faults, Pace: 700 * time.Millisecond, Patience: 4 * time.Minute}
}

func TestCampaign(t *testing.T) {
	var struck atomic.Int64
	t.Cleanup(func() { t.Logf("%d faults in all", struck.Load()) })
	for i := range uint64(*clusters) {
		t.Run(fmt.Sprint("seed ", *seed+i), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			result := campaign.Run(t.Context(), s.subject(), options(*seed+i, *faults))
			if struck.Add(int64(result.Faults)); len(result.Violations) > 0 {
				t.Fatal(result)
			}
			t.Log(result)
			s.Run("backup", "now")
			s.Run("backup", "verify")
		})
	}
}
