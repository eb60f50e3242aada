package campaign

import (
	"context"
	"errors"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/plan"
)

const (
	// commandLimit is the longest that anyone watches one command, and insistence that anyone tries it again.
	commandLimit = 2 * time.Minute
	insistence   = 5 * time.Minute
)

// Desk is where people run quorate while a storm rages. Any command may fail.
type Desk struct {
	T       testing.TB
	Command func(ctx context.Context, args ...string) *exec.Cmd

	working  atomic.Int64
	finished sync.WaitGroup
}

// Go does some work in the background.
func (d *Desk) Go(work func()) {
	d.working.Add(1)
	d.finished.Go(func() {
		defer d.working.Add(-1)
		work()
	})
}

// Idle fails while work is under way.
func (d *Desk) Idle() error {
	if d.working.Load() > 0 {
		return errors.New("a command is still running")
	}
	return nil
}

// Wait returns when all work has ended.
func (d *Desk) Wait() { d.finished.Wait() }

// Run kills the command at the limit.
func (d *Desk) Run(limit time.Duration, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	out, err := d.Command(ctx, args...).CombinedOutput()
	return string(out), err
}

// Try runs commands one after another in the background, each up to three times.
func (d *Desk) Try(commands ...[]string) {
	d.Go(func() {
		for _, args := range commands {
			out, err := d.Run(commandLimit, args...)
			for again := 0; err != nil && again < 2; again++ {
				time.Sleep(time.Second)
				out, err = d.Run(commandLimit, args...)
			}
			if err != nil {
				d.T.Logf("gave up on %v: %s", args, out[max(0, len(out)-300):])
			}
		}
	})
}

// Insist runs a command until it works, and returns what it printed. It fails the test once a storm is long over.
func (d *Desk) Insist(args ...string) string {
	return d.insistUnless(func(string) bool { return false }, args...)
}

func (d *Desk) insistUnless(needless func(out string) bool, args ...string) (out string) {
	var err error
	for deadline := time.Now().Add(insistence); time.Now().Before(deadline) && !d.T.Failed(); time.Sleep(time.Second) {
		if out, err = d.Run(commandLimit, args...); err == nil || needless(out) {
			return out
		}
	}
	d.T.Errorf("%v never worked: %v\n%s", args, err, out)
	return ""
}

// Verb is the change that a command makes.
func (d *Desk) Verb(name string, args ...string) Change {
	return Change{Name: name, Start: func(*rand.Rand, v1alpha1.MemberStatus) { d.Try(args) }}
}

// Restore goes back to an earlier revision of the cluster named main.
func (d *Desk) Restore() Rewind {
	return Rewind{Name: "restore", Keeps: UpToThen, Start: func(revision int64, _ []v1alpha1.MemberStatus) {
		d.Go(func() { d.Insist("restore", "--revision", strconv.FormatInt(revision, 10), "--confirm", "main") })
	}}
}

// Recover follows the loss of every disk but one.
func (d *Desk) Recover(lose func([]v1alpha1.MemberStatus)) Rewind {
	return Rewind{Name: "lose most disks, and recover", Start: func(_ int64, voters []v1alpha1.MemberStatus) {
		lose(voters[1:])
		// A command that a fault cuts off may have stored its request all the same.
		recovered := func(out string) bool { return strings.Contains(out, plan.ErrQuorate.Error()) }
		d.Go(func() { d.insistUnless(recovered, "recover", "--confirm", "main") })
	}}
}

// AnyCommand is one that loses no write, whatever becomes of it.
func AnyCommand(random *rand.Rand, m v1alpha1.MemberStatus) []string {
	return pick(random, [][]string{
		{"restart", "--wait"}, {"defrag", "--timeout=30s"}, {"backup", "now"}, {"backup", "verify"}, {"certs", "rotate"},
		{"member", "replace", m.Name}, {"restore", "--dry-run"}, {"recover", "--dry-run"},
	})
}

// Habits are what people do on any platform.
func (d *Desk) Habits(client *clientv3.Client) []Change {
	runFor := func(limit time.Duration, args ...string) { d.Go(func() { _, _ = d.Run(limit, args...) }) }
	return []Change{
		{Name: "cut a command short", Start: func(random *rand.Rand, m v1alpha1.MemberStatus) {
			runFor(time.Duration(random.Int64N(int64(time.Second))), AnyCommand(random, m)...)
		}},
		{Name: "run a command twice at once", Start: func(random *rand.Rand, m v1alpha1.MemberStatus) {
			args := AnyCommand(random, m)
			runFor(30*time.Second, args...)
			runFor(30*time.Second, args...)
		}},
		{Name: "undo a neighbour's prefix", Start: func(*rand.Rand, v1alpha1.MemberStatus) {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			if put, err := client.Put(ctx, "/campaign./key", "it sorts just before the clients' keys"); err == nil {
				runFor(30*time.Second, "undo", "--prefix", "/campaign.", "--revision", strconv.FormatInt(put.Header.Revision-1, 10), "--confirm", "main")
			}
		}},
	}
}
