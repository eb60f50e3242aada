//go:build e2e && soak

package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"quorate.dev/quorate/test/campaign"
	"quorate.dev/quorate/test/local"
)

// Linux's requests to a file system, and the major number of loop devices.
const (
	shutDown, withoutFlush = 0x8004587d, 2
	freeze, thaw           = 0xc0045877, 0xc0045878
	loopMajor              = 7
)

// onOwnDisk makes a request only of a loop device that is mounted at the directory, so that it cannot hit the machine's.
func onOwnDisk(dir string, request uint, argument int) (device string, err error) {
	opened, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	number, err := deviceAt(dir)
	if err != nil || unix.Major(number) != loopMajor {
		return "", errors.Join(err, fmt.Errorf("%s is on no loop device", dir))
	}
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(opened.Fd()), &stat); err != nil || stat.Dev != number {
		return "", errors.Join(err, fmt.Errorf("%s was mounted meanwhile", dir))
	}
	return fmt.Sprint("/dev/loop", unix.Minor(number)), unix.IoctlSetPointerInt(int(opened.Fd()), request, argument)
}

// loseUnsynced has a disk forget all that was not synced. evict ends whoever uses it.
func loseUnsynced(t *testing.T, dir string, evict func()) {
	device, err := onOwnDisk(dir, shutDown, withoutFlush)
	if err != nil {
		t.Errorf("cut a disk's power: %v", err)
		return
	}
	defer must(os.Open(device)).Close() // A loop device goes with its last user, and its throttle must stay with this disk.
	local.Eventually(t, "a disk to be let go", func() bool {
		evict()
		return syscall.Unmount(dir, 0) == nil
	})
	if err := syscall.Mount(device, dir, "ext4", 0, ""); err != nil {
		t.Errorf("mount %s again: %v", dir, err)
	}
	for _, filler := range must(filepath.Glob(filepath.Join(dir, fillerPrefix+"*"))) { // The end of a full disk may be among what was lost.
		_ = os.Remove(filler)
	}
}

func (s *site) cutPower(members ...victim) func() {
	var heals []func()
	for _, m := range members {
		heals = append(heals, s.powerOff(m))
	}
	for _, m := range members {
		loseUnsynced(s.t, s.disk(m), func() { s.signal(syscall.SIGKILL, m, isAny) })
	}
	return func() {
		for _, heal := range heals {
			heal()
		}
	}
}

// truncate keeps the database's first pages, which say how long it should be.
func (s *site) truncate(m victim) func() {
	boot := s.powerOff(m)
	_ = os.Truncate(filepath.Join(s.disk(m), "etcd/member/snap/db"), 4*int64(os.Getpagesize())) // It may have none yet.
	return boot
}

// rollBack is a platform that puts every disk back as it was some seconds ago, once the backups have later writes.
func (s *site) rollBack(revision int64, _ []victim) {
	machines, saved, resume := s.machines(), memoryDir(s.t), s.freeze(victim{}, isAny)
	s.awaitFrozen()
	for _, m := range machines {
		system(s.t, "", "cp", "-a", s.disk(m), saved)
	}
	resume()
	s.Await("the backups are ahead", func(now local.Status) bool { return now.Backup != nil && now.Backup.Revision > revision+50 })
	defer s.cutPower(machines...)()
	for _, m := range machines {
		s.wipe(m)
		system(s.t, "", "cp", "-a", filepath.Join(saved, m.Name), filepath.Dir(s.disk(m)))
		system(s.t, "", "sync", "-f", s.disk(m))
	}
	_ = syscall.Unmount(saved, syscall.MNT_DETACH)
}

// awaitFrozen is for a copy of the disks. A process runs on until the thread that got the signal is back from its
// call, which may be a sync. Once one thread has stopped, no other begins a call.
func (s *site) awaitFrozen() {
	runs := func(process procfs.Proc) bool {
		threads, err := procfs.AllThreads(process.PID)
		return err == nil && !slices.ContainsFunc(threads, func(thread procfs.Proc) bool {
			stat, err := thread.Stat()
			return err == nil && strings.ContainsAny(stat.State, "TtZ")
		})
	}
	local.Eventually(s.t, "every process to stop", func() bool {
		s.signal(syscall.SIGSTOP, victim{}, isAny) // One that still ran may have started another.
		return !slices.ContainsFunc(s.processes(victim{}, isAny), runs)
	})
}

func (s *site) hardFaults() []campaign.Fault {
	// Whoever writes to a frozen disk hangs, even through kill -9.
	var frozen sync.Mutex
	hang := func(victim) func() {
		if !frozen.TryLock() {
			return nil
		}
		must(onOwnDisk(s.backups, freeze, 0))
		return func() {
			must(onOwnDisk(s.backups, thaw, 0))
			frozen.Unlock()
		}
	}
	return []campaign.Fault{
		{Name: "power cut that loses unsynced writes", Strike: func(m victim) func() { return s.cutPower(m) }},
		{Name: "such a power cut to every member", Strike: func(victim) func() { return s.cutPower(s.machines()...) }},
		{Name: "database cut short", Destroys: true, Strike: s.truncate},
		{Name: "hung store", Lasts: 20 * time.Second, Strike: hang},
		{Name: "full store", Lasts: slowFault, Strike: func(victim) func() { return s.fillUp(s.backups) }},
	}
}

func TestAPowerCutLosesWhatWasNotSynced(t *testing.T) {
	dir := ownDisk(t)
	free := must(fillDisk(dir, 1<<30))
	synced := must(os.Create(filepath.Join(dir, "synced")))
	if err := errors.Join(synced.Sync(), synced.Close()); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "unsynced"), "text")
	free()
	loseUnsynced(t, dir, func() {})
	if left := must(filepath.Glob(filepath.Join(dir, "[fsu]*"))); len(left) != 1 || left[0] != synced.Name() {
		t.Errorf("the disk has %v", left)
	}
}
