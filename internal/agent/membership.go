package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/status"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// changeLimit matters because etcd silently drops a change that is proposed while another is unapplied.
const changeLimit = 7 * time.Second

// obeyMembership changes the member list under a turn, so that no member stops on the strength of the old one.
func (a *Agent) obeyMembership(ctx context.Context, order member.MembershipOrder) error {
	if err := a.begin(order.Fence); err != nil {
		return err
	}
	defer a.done()
	var leader *member.Report
	err := a.takeTurn(ctx, func(self *member.Report, peers []*member.Report) error {
		leader, peers = quorum.LeaderAmong(order.ForOld, self, peers)
		return quorum.MayChange(order, leader, peers)
	})
	if err != nil {
		return err
	}
	link, err := a.linkTo(leader.ID)
	if err != nil {
		return err
	}
	// The turn is held until the outcome is known, even if the coordinator has gone.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changeLimit)
	defer cancel()
	switch order.Change {
	case member.AddLearner:
		// etcd lets no release join during a downgrade, which a 3.5 leader does not even report. The data
		// stays converted for as long as any member runs the older release.
		if err = link.Downgrade(ctx, 0); err == nil {
			_, err = link.Cluster.MemberAdd(ctx, &pb.MemberAddRequest{PeerURLs: []string{order.PeerURL}, IsLearner: true})
		}
	case member.Promote:
		_, err = link.Cluster.MemberPromote(ctx, &pb.MemberPromoteRequest{ID: uint64(order.ID)})
	case member.Secure:
		_, err = link.Cluster.MemberUpdate(ctx, &pb.MemberUpdateRequest{ID: uint64(order.ID), PeerURLs: []string{order.PeerURL}})
	case member.Remove:
		if _, err = link.Cluster.MemberRemove(ctx, &pb.MemberRemoveRequest{ID: uint64(order.ID)}); err == nil {
			a.disarm(ctx, link, order.ID)
		}
	}
	a.check(ctx)
	a.checkOld(ctx)
	if err == nil {
		a.log.Info("changed the member list", "change", order.Change, "id", order.ID, "peerURL", order.PeerURL)
		return nil
	}
	// etcd wants connections to be five seconds old, and a learner to have nine tenths of the log.
	switch message := status.Convert(err).Message(); {
	case strings.Contains(message, "unhealthy cluster"), strings.Contains(message, "not enough started"):
		if !order.ForOld && a.refusals.persist(time.Now()) {
			go a.reconnect(context.WithoutCancel(ctx))
		}
		return agentapi.Refuse("etcd wants its members connected for five seconds first")
	case strings.Contains(message, "in sync with leader"):
		return agentapi.Refuse("the learner is not in step with the leader")
	default:
		return fmt.Errorf("etcd refused: %s", message)
	}
}

// disarm clears the alarms of a removed member, which would otherwise block the cluster for good.
func (a *Agent) disarm(ctx context.Context, link *etcdlink.Link, removed member.ID) {
	if err := link.Disarm(ctx, func(raisedBy member.ID, _ string) bool { return raisedBy == removed }); err != nil {
		a.log.Warn("the removed member's alarms may still be active", "error", err)
	}
}
