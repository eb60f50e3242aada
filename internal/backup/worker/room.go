package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/wire/pki"
)

// A rebuild holds an index of every key, besides what any worker needs.
const (
	indexPerKey = 400
	rebuildBase = 64 << 20
)

// mayVerify keeps a verification from being what costs the quorum. If it runs out of memory, etcd may die with it.
func mayVerify(ctx context.Context, link *etcdlink.Link, certs pki.Source) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	metrics, err := link.Metrics(ctx)
	list, listErr := pb.NewClusterClient(link.Conn()).MemberList(ctx, &pb.MemberListRequest{})
	if err = errors.Join(err, listErr); err != nil {
		return fmt.Errorf("no verification is begun while etcd does not answer: %w", err)
	}
	const elsewhere = "`quorate backup verify --from URL` runs on your machine"
	if !voteToSpare(ctx, list, certs) {
		return errors.New("no verification is begun while the cluster has no vote to spare; " + elsewhere)
	}
	need := rebuildBase + indexPerKey*int64(metrics.Sum("etcd_debugging_mvcc_keys_total", nil))
	if free, known := freeMemory(); known && free < need {
		return fmt.Errorf("a verification needs about %s of memory, and the member has %s left; raise its limit. %s", member.Size(need), member.Size(free), elsewhere)
	}
	return nil
}

// voteToSpare asks the other voters. For minutes, etcd's own metrics count one that hangs or is cut off as active.
func voteToSpare(ctx context.Context, list *pb.MemberListResponse, certs pki.Source) bool {
	probe := etcdlink.NewPeerProbe(pki.ProbeTLS(certs))
	defer probe.Close()
	voters := slices.DeleteFunc(etcdlink.PeersOf(list.Members), func(peer member.Peer) bool { return peer.Learner })
	if len(voters) <= 2 { // Such a cluster never has one, and must still be verified.
		return true
	}
	var others atomic.Int64
	var probes sync.WaitGroup
	for _, peer := range voters {
		probes.Go(func() {
			if peer.ID != member.ID(list.Header.MemberId) && probe.RoundTrip(ctx, peer.PeerURL) > 0 {
				others.Add(1)
			}
		})
	}
	probes.Wait()
	return int(others.Load()) >= quorum.Of(len(voters))
}

// freeMemory is the less of what the machine and the cgroup have left. Cached files give way, and so count as free.
func freeMemory() (free int64, known bool) {
	if free = figure("/proc/meminfo", `MemAvailable: +(\d+)`) << 10; free == 0 {
		return 0, false
	}
	if limit := cgroupValue("memory.max"); limit > 0 {
		free = min(free, limit-figure(cgroupFile("memory.stat"), `(?m)^anon (\d+)`))
	}
	return free, true
}

// cgroupValue is zero for "max", and where there is no cgroup v2.
func cgroupValue(name string) int64 { return figure(cgroupFile(name), `^(\d+)`) }

func cgroupFile(name string) string {
	own, _ := os.ReadFile("/proc/self/cgroup")
	_, path, _ := strings.Cut(string(own), "0::")
	return filepath.Join("/sys/fs/cgroup", strings.TrimSpace(path), name)
}

func figure(path, pattern string) (value int64) {
	text, _ := os.ReadFile(path)
	if found := regexp.MustCompile(pattern).FindSubmatch(text); found != nil {
		value, _ = strconv.ParseInt(string(found[1]), 10, 64)
	}
	return value
}
