package dbfile

import (
	"hash/maphash"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"quorate.dev/quorate/internal/core/keyspace"
	"quorate.dev/quorate/internal/core/member"
)

var seed = maphash.MakeSeed()

// Hash stands for a key or a value within this process.
func Hash(data []byte) uint64 { return maphash.Bytes(seed, data) }

// Decode returns what the entry asks to have written, which may be nothing.
func (e LogEntry) Decode() keyspace.Request {
	request, asked := keyspace.Request{Index: e.Index}, &pb.InternalRaftRequest{}
	if proto.Unmarshal(e.Request, asked) != nil {
		return request
	}
	request.Author = member.Author{User: member.UserName(asked.GetHeader().GetUsername()), LeaseEnded: asked.LeaseRevoke != nil}
	if request.Author.LeaseEnded && request.Author.User == member.Root { // etcd expires leases in root's name.
		request.Author.User = ""
	}
	request.Then, request.Else = slices.Concat(opOf(asked.Put, asked.DeleteRange), opsOf(asked.Txn.GetSuccess())), opsOf(asked.Txn.GetFailure())
	return request
}

// opsOf takes both branches of a nested transaction, since either may have run.
func opsOf(asked []*pb.RequestOp) (ops []keyspace.Op) {
	for _, op := range asked {
		ops = append(ops, opOf(op.GetRequestPut(), op.GetRequestDeleteRange())...)
		ops = append(append(ops, opsOf(op.GetRequestTxn().GetSuccess())...), opsOf(op.GetRequestTxn().GetFailure())...)
	}
	return ops
}

func opOf(put *pb.PutRequest, deletion *pb.DeleteRangeRequest) []keyspace.Op {
	switch {
	case put != nil:
		return []keyspace.Op{{Key: member.Key(put.Key), Hash: Hash(put.Value), Size: len(put.Value), KeepValue: put.IgnoreValue}}
	case deletion != nil:
		return []keyspace.Op{{Key: member.Key(deletion.Key), End: member.Key(deletion.RangeEnd), Delete: true}}
	}
	return nil
}
