package gate

import (
	"runtime"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

func TestTrafficIsCountedByAddressAndThenForgotten(t *testing.T) {
	r, now := newRig(t), time.Now()
	r.MeasureTraffic(now)
	passes(t, r.client, r.etcd, "ten bytes.")
	passes(t, r.etcd, r.client, "twenty bytes of text")
	r.MeasureTraffic(now.Add(5 * time.Second))
	want := member.Traffic{Address: "127.0.0.1", Connections: 1, Opened: 1, Sent: 15, Received: 20, SendRate: 2, ReceiveRate: 4}
	if got := r.Traffic(); len(got) != 1 || got[0] != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := r.etcd.RemoteAddr().String(), "@"+r.client.LocalAddr().String(); runtime.GOOS == "linux" && got != want {
		t.Errorf("etcd would log the client as %s, and not as %s", got, want)
	}
	_, _ = r.client.Close(), r.etcd.Close()
	for r.Connections() > 0 {
		time.Sleep(time.Millisecond)
	}
	if r.MeasureTraffic(now.Add(2 * meterMemory)); len(r.Traffic()) > 0 {
		t.Errorf("it still has %+v", r.Traffic())
	}
}
