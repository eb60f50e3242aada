package campaign

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// fakeLateKV fails every call until it opens.
type fakeLateKV struct {
	clientv3.KV
	opens time.Time
}

func (f fakeLateKV) Do(_ context.Context, op clientv3.Op) (clientv3.OpResponse, error) {
	header := &pb.ResponseHeader{ClusterId: 1, Revision: 2}
	switch {
	case time.Now().Before(f.opens):
		return clientv3.OpResponse{}, errors.New("no answer")
	case op.IsPut():
		return (&clientv3.PutResponse{Header: header}).OpResponse(), nil
	}
	return (&clientv3.GetResponse{Header: header}).OpResponse(), nil
}

func TestTheFirstRoundWaitsForAKeyThatCouldBeLost(t *testing.T) {
	for opensAfter, hasKeys := range map[time.Duration]bool{0: true, 10 * time.Second: true, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			c := startClients(t.Context(), &clientv3.Client{KV: fakeLateKV{opens: time.Now().Add(opensAfter)}}, Options{Seed: 3})
			c.stop()
			if len(c.ledger) > 0 != hasKeys {
				t.Errorf("a cluster that answers after %s has acknowledged %d keys", opensAfter, len(c.ledger))
			}
		})
	}
}
