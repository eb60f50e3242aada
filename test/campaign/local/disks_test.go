//go:build e2e

package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// mountDisk is a shell function that puts a device of its own at the directory $1, backed by the file $2.
const mountDisk = `mount_disk() {
	mountpoint -q "$1" || { mkdir -p "$1" && { [ -e "$2" ] || { truncate -s 4G "$2.new" && mkfs.ext4 -qF -m 0 -N 8192 -J size=16 "$2.new" && mv "$2.new" "$2"; }; } && mount -o loop "$2" "$1"; }
}
`

// throttles is the control group that all processes of the tests are in. It limits a device for them alone.
type throttles struct {
	dir     string
	unified bool
}

// groupOfThrottles is named by the process that made it.
func groupOfThrottles(owner int) throttles {
	name := fmt.Sprint("quorate-campaign-", owner)
	if _, err := os.Stat("/sys/fs/cgroup/blkio"); err == nil {
		return throttles{dir: filepath.Join("/sys/fs/cgroup/blkio", name)}
	}
	return throttles{dir: filepath.Join("/sys/fs/cgroup", name), unified: true}
}

func (g throttles) join() error {
	return os.WriteFile(filepath.Join(g.dir, "cgroup.procs"), []byte(strconv.Itoa(os.Getpid())), 0o600)
}

// deviceAt returns the number of the device that is mounted at a directory.
func deviceAt(dir string) (uint64, error) {
	var stat, parent syscall.Stat_t
	if err := errors.Join(syscall.Stat(dir, &stat), syscall.Stat(filepath.Dir(dir), &parent)); err != nil || stat.Dev == parent.Dev {
		return 0, errors.Join(err, fmt.Errorf("%s has no device of its own", dir))
	}
	return stat.Dev, nil
}

// ownDisk returns a directory with an ext4 disk of its own, in memory.
func ownDisk(t *testing.T) string {
	dir := t.TempDir()
	system(t, "", "sh", "-ec", mountDisk+`mount_disk "$1" "$2"`, "sh", dir, filepath.Join(memoryDir(t), "image"))
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return dir
}

// limit sets the writes a second of a device. Zero is any number.
func (g throttles) limit(device uint64, writes int) error {
	file, value := "blkio.throttle.write_iops_device", strconv.Itoa(writes)
	if g.unified {
		if file, value = "io.max", "wiops="+value; writes == 0 {
			value = "wiops=max"
		}
	}
	return os.WriteFile(filepath.Join(g.dir, file), fmt.Appendf(nil, "%d:%d %s", unix.Major(device), unix.Minor(device), value), 0o600)
}

// writesPerSync are the data and the flush.
const writesPerSync = 2

// slowDisk makes syncs that follow each other take at least so long. That outlasts a restart of the member.
func slowDisk(t *testing.T, dir string, sync time.Duration) (heal func()) {
	group := groupOfThrottles(os.Getppid())
	device, err := deviceAt(dir)
	if err == nil {
		err = group.limit(device, int(writesPerSync*time.Second/sync))
	}
	if err != nil {
		t.Errorf("throttle a disk: %v", err)
	}
	heal = func() { _ = group.limit(device, 0) }
	t.Cleanup(heal) // The next device of that number must not inherit it.
	return heal
}

const fillerPrefix = "filler"

// fillDisk leaves the given room.
func fillDisk(dir string, room int64) (heal func(), err error) {
	filler, err := os.CreateTemp(dir, fillerPrefix)
	if err != nil {
		return nil, err
	}
	defer filler.Close()
	var stat syscall.Statfs_t
	if err = syscall.Statfs(dir, &stat); err == nil {
		err = syscall.Fallocate(int(filler.Fd()), 0, 0, max(1, int64(stat.Bfree)*stat.Bsize-room))
	}
	if errors.Is(err, syscall.ENOSPC) { // It has taken all that there was.
		err = nil
	}
	return func() { _ = os.Remove(filler.Name()) }, err
}
