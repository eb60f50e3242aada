package etcdlink

import (
	"context"
	"fmt"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/status"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

// Change changes the member list.
func (l *Link) Change(ctx context.Context, order member.MembershipOrder) (err error) {
	switch id := uint64(order.ID); order.Change {
	case member.AddLearner:
		_, err = l.Cluster.MemberAdd(ctx, &pb.MemberAddRequest{PeerURLs: []string{order.PeerURL}, IsLearner: true})
	case member.Promote:
		_, err = l.Cluster.MemberPromote(ctx, &pb.MemberPromoteRequest{ID: id})
	case member.Secure:
		_, err = l.Cluster.MemberUpdate(ctx, &pb.MemberUpdateRequest{ID: id, PeerURLs: []string{order.PeerURL}})
	case member.Remove:
		_, err = l.Cluster.MemberRemove(ctx, &pb.MemberRemoveRequest{ID: id})
	}
	switch message := status.Convert(err).Message(); {
	case err == nil:
		return nil
	case strings.Contains(message, "unhealthy cluster"), strings.Contains(message, "not enough started"):
		return lifecycle.ErrPeersTooNew
	case strings.Contains(message, "in sync with leader"):
		return lifecycle.ErrLearnerBehind
	default:
		return fmt.Errorf("etcd refused: %s", message)
	}
}
