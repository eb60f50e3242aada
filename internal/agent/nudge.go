package agent

import (
	"context"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
)

// nudger commits one entry after each snapshot that its member sends. etcd does not count a snapshot as
// applied until an entry follows it. In an idle cluster the receiver would refuse every proposal as "too
// many requests", its own announcement included, and so never serve.
type nudger struct{ snapshotsSent float64 }

func (n *nudger) follow(ctx context.Context, r *run, metrics etcdlink.Metrics) {
	sent := metrics.Sum("etcd_network_snapshot_send_success", nil)
	if sent == n.snapshotsSent {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	// Listing the alarms goes through raft, and changes nothing.
	if _, err := r.link.Maintenance.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_GET}); err == nil {
		n.snapshotsSent = sent
	}
}

// feedsLearner reports whether the member is likely to send a snapshot soon.
func (a *Agent) feedsLearner() bool {
	report := a.Report()
	return report.Leads() && slices.ContainsFunc(report.Members, func(peer member.Peer) bool { return peer.Learner })
}

// nudgeOldLeader does the same for a learner whose leader may be an old member, which has no agent.
func (a *Agent) nudgeOldLeader(ctx context.Context) {
	self := a.Report()
	i := slices.IndexFunc(self.Old, func(old member.Report) bool { return old.Leads() })
	if i < 0 || self.State != member.Bootstrapping {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if link, err := a.linkTo(self.Old[i].ID); err == nil {
		_, _ = link.Maintenance.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_GET}) // It is repeated until etcd answers.
	}
}
