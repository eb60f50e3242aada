package integration

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.etcd.io/bbolt"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/local"
)

func databaseOf(m v1alpha1.MemberStatus) string {
	return filepath.Join(m.DataDir, "etcd/member/snap/db")
}

// fill writes 256 KiB at a time until etcd is out of space.
func fill(t *testing.T, c *local.Cluster, client *clientv3.Client, key func(int) string) {
	t.Helper()
	for i := 0; ; i++ {
		_, err := client.Put(c.Context(), key(i), strings.Repeat("x", 256<<10))
		if errors.Is(err, rpctypes.ErrNoSpace) {
			return
		} else if err != nil || i > 1000 {
			t.Fatalf("write %d: %v", i, err)
		}
	}
}

func TestDefragmentationFailsNoRequest(t *testing.T) {
	t.Parallel()
	c := local.UpRaced(t, "compaction: {keep: 1s}\ndefragmentation: {enabled: false}")
	check, client := c.Seed(), c.Client()
	for range 32 {
		if _, err := client.Put(c.Context(), "/churn", strings.Repeat("x", 256<<10)); err != nil {
			t.Fatal(err)
		}
	}
	traffic := c.Load()
	c.Run("apply", "-f", c.File("compaction: {keep: 1s}\ndefragmentation: {minFree: 4Mi}"))
	shrunk := c.Await("every member has been defragmented by itself", func(s local.Status) bool {
		return s.Healthy() && !slices.ContainsFunc(s.Members, func(m v1alpha1.MemberStatus) bool {
			return !strings.Contains(c.Log(m.Name), `"msg":"defragmented from`)
		})
	})
	for _, m := range shrunk.Members {
		if status, err := client.Status(c.Context(), m.ClientURL); err != nil || status.DbSize > 5<<20 {
			t.Errorf("%s: %v, %v", m.Name, status, err)
		}
	}

	leader := c.Status().Leader
	out := c.Run("defrag")
	if strings.Count(out, " went from ") != 3 || !strings.Contains(out[strings.LastIndex(out, " went from ")-len(leader):], leader) {
		t.Errorf("want every member, and the leader %s last:\n%s", leader, out)
	}
	traffic.MustBeClean()
	check()
}

func alterFirstValue(database string) error {
	db, err := bbolt.Open(database, 0o600, &bbolt.Options{Timeout: local.Patience})
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		keys := tx.Bucket([]byte("key"))
		revision, stored := keys.Cursor().First()
		return keys.Put(revision, bytes.Replace(stored, []byte("value"), []byte("wrong"), 1))
	})
	return errors.Join(err, db.Close())
}

// The victim is made the leader, whose side etcd's own alarm always takes.
func TestAlteredDatabaseIsFoundAndReplaced(t *testing.T) {
	t.Parallel()
	c := local.Up(t, "")
	check, traffic := c.Seed(), c.Load()
	victim := c.Status().Followers()[0]
	local.Eventually(t, "the keys to reach the file", func() bool {
		data, _ := os.ReadFile(databaseOf(victim))
		return bytes.Contains(data, []byte("value 19"))
	})
	c.Run("pause")
	whileDown(t, c, victim, func() error { return alterFirstValue(databaseOf(victim)) })
	back := c.Await("it is back", func(s local.Status) bool { return s.Healthy() && s.Member(victim.Name).EtcdPID != victim.EtcdPID })
	must(c.Client(back.Member(back.Leader).ClientURL).MoveLeader(c.Context(), must(strconv.ParseUint(victim.ID, 16, 64))))
	raise(c, pb.AlarmType_CORRUPT, back.Member(back.Leader))
	raise(c, pb.AlarmType_CORRUPT, victim) // This one would outlive its member.
	c.Run("resume")

	if after := awaitSuccessor(c, victim); after.Member(back.Leader).ID != back.Member(back.Leader).ID {
		t.Errorf("%s, which was blamed and right, was replaced", back.Leader)
	}
	kept, _ := filepath.Glob(filepath.Join(victim.DataDir, "set-aside/*/etcd/member/snap/db"))
	if data, _ := os.ReadFile(strings.Join(kept, "")); !bytes.Contains(data, []byte("wrong 0")) {
		t.Errorf("the altered database was not kept: %v", kept)
	}
	local.Says(t, c.Log(victim.Name), "its data differs from the majority's")
	traffic.Finish()
	check()
}

func raise(c *local.Cluster, alarm pb.AlarmType, by v1alpha1.MemberStatus) {
	request := &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: must(strconv.ParseUint(by.ID, 16, 64)), Alarm: alarm}
	must(pb.NewMaintenanceClient(c.Client().ActiveConnection()).Alarm(c.Context(), request))
}
