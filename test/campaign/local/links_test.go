//go:build e2e

package local

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The kernel may have no netem. So the packets of a bad link are routed into a tunnel, and the test writes them
// back late, or never. That holds for open connections too, and costs the other links nothing.
const routeByMark = `
ip link set lo up
ip rule add pref 30000 lookup local
ip rule del pref 0
for setting in route_localnet=1 accept_local=1 rp_filter=0; do
	for scope in all default; do echo "${setting#*=}" > "/proc/sys/net/ipv4/conf/$scope/${setting%=*}"; done
done
`

var tunnels atomic.Int64

// packetsInFlight is far more than a second's worth.
const packetsInFlight = 1 << 16

type packet struct {
	due  time.Time
	data []byte
}

// badLink delays all that a group's processes send, and loses a share of it.
func badLink(t *testing.T, group int, delay time.Duration, loss float64) (heal func()) {
	id := 1000 + tunnels.Add(1)
	name := fmt.Sprint("bad", id)
	fd, request := must(unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)), must(unix.NewIfreq(name))
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		t.Errorf("make a tunnel: %v", err)
		return func() {}
	}
	tunnel := os.NewFile(uintptr(fd), name)
	go relay(tunnel, delay, loss)
	system(t, "", "sh", "-ec", fmt.Sprintf(`ip link set %[1]s mtu 65535 txqueuelen 10000 up
ip route add default dev %[1]s table %[2]d
ip rule add pref %[2]d fwmark %[2]d lookup %[2]d`, name, id))
	system(t, fmt.Sprintf("table ip %s {\nchain out {\ntype route hook output priority 0\nmeta skgid %d meta mark set %d\n}\n}\n", name, group, id), "nft", "-f", "-")
	return func() {
		system(t, "", "sh", "-ec", fmt.Sprintf("nft delete table ip %s\nip rule del pref %d", name, id))
		time.AfterFunc(2*delay, func() { _ = tunnel.Close() })
	}
}

func relay(tunnel *os.File, delay time.Duration, loss float64) {
	queue := make(chan packet, packetsInFlight)
	defer close(queue)
	go func() {
		for p := range queue {
			time.Sleep(time.Until(p.due))
			_, _ = tunnel.Write(p.data)
		}
	}()
	for buffer := make([]byte, 1<<16); ; {
		n, err := tunnel.Read(buffer)
		if err != nil {
			return
		}
		if rand.Float64() >= loss {
			queue <- packet{time.Now().Add(delay), bytes.Clone(buffer[:n])}
		}
	}
}
