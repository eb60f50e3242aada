package etcdlink

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

// barrierKey is read and never written.
const barrierKey = "/quorate/health"

var alarmName = regexp.MustCompile(`alarm:\s*([A-Z]+)`)

// Status needs no quorum, but etcd does not answer it before its first commit since it started.
func (l *Link) Status(ctx context.Context) (lifecycle.Status, error) {
	answer, err := l.Maintenance.Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return lifecycle.Status{}, err
	}
	status := lifecycle.Status{
		ClusterID: member.ID(answer.GetHeader().GetClusterId()), ID: member.ID(answer.GetHeader().GetMemberId()), Leader: member.ID(answer.GetLeader()),
		Term: answer.GetRaftTerm(), Commit: answer.GetRaftIndex(), Applied: answer.GetRaftAppliedIndex(),
		Learner: answer.GetIsLearner(), Version: answer.GetVersion(), Revision: answer.GetHeader().GetRevision(),
		DBSize: answer.GetDbSize(), DBSizeInUse: answer.GetDbSizeInUse(),
	}
	if status.StorageMinor = minorOf(answer.GetStorageVersion()); minorOf(status.Version) == 5 {
		status.StorageMinor = 5 // It has only one format, and does not say.
	}
	if answer.GetDowngradeInfo().GetEnabled() {
		status.DowngradeMinor = minorOf(answer.GetDowngradeInfo().GetTargetVersion())
		l.downgraded.Store(!l.old)
	} else if l.downgraded.Load() {
		status.Converting = !l.hasClusterMinor(ctx, status.StorageMinor)
		l.downgraded.Store(status.Converting)
	}
	for _, text := range answer.GetErrors() {
		if match := alarmName.FindStringSubmatch(text); match != nil {
			status.Alarms = append(status.Alarms, match[1])
		}
	}
	slices.Sort(status.Alarms)
	status.Alarms = slices.Compact(status.Alarms)
	return status, nil
}

func minorOf(version string) (minor int) {
	_, _ = fmt.Sscanf(version, "3.%d", &minor)
	return minor
}

// Barrier is a linearizable read. It returns once a quorum has confirmed the leader, and this member
// has applied all that was committed.
func (l *Link) Barrier(ctx context.Context) error {
	request := &pb.RangeRequest{Key: []byte(barrierKey), CountOnly: true}
	_, err := l.KV.Range(ctx, request)
	if err != nil && ctx.Err() == nil { // A change of leader fails the reads in flight.
		_, err = l.KV.Range(ctx, request)
	}
	return err
}

// Members returns the member list that this member has applied.
func (l *Link) Members(ctx context.Context) (member.Peers, error) {
	answer, err := l.Cluster.MemberList(ctx, &pb.MemberListRequest{})
	if err != nil {
		return nil, fmt.Errorf("list the members: %w", err)
	}
	return PeersOf(answer.GetMembers()), nil
}

// PeersOf converts etcd's member list.
func PeersOf(members []*pb.Member) member.Peers {
	var peers member.Peers
	for _, m := range members {
		peer := member.Peer{ID: member.ID(m.GetID()), Learner: m.GetIsLearner()}
		// A founder has its name from the outset. Only its client URLs show that it has started.
		if len(m.GetClientURLs()) > 0 {
			peer.Name = member.Name(m.GetName())
		}
		if urls := m.GetPeerURLs(); len(urls) > 0 {
			if peer.PeerURL, peer.Listed = member.SecureURL(urls[0]), strings.Join(urls, ","); peer.Listed == peer.PeerURL {
				peer.Listed = ""
			}
		}
		peers = append(peers, peer)
	}
	slices.SortFunc(peers, func(a, b member.Peer) int { return cmp.Compare(a.ID, b.ID) })
	return peers
}

// hasClusterMinor asks for the version that the members agree on. The data's follows it, a little later.
func (l *Link) hasClusterMinor(ctx context.Context, minor int) bool {
	metrics, _ := l.Metrics(ctx)
	label := fmt.Appendf(nil, `cluster_version="3.%d"`, minor)
	return metrics.Sum("etcd_cluster_version", func(labels []byte) bool { return bytes.Contains(labels, label) }) == 1
}
