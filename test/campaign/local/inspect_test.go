//go:build e2e && soak

package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/campaign"
	"quorate.dev/quorate/test/local"
)

// mostDescriptors is some three times what a process at rest has.
const mostDescriptors = 200

func (s *site) inspections() []campaign.Inspection {
	return []campaign.Inspection{
		{Promise: campaign.Truthful, Check: soon(s.statusIsTrue)},
		{Promise: campaign.NoLeak, Check: soon(s.nothingLeaks)},
		{Promise: campaign.Restorable, Check: s.backupsRestore},
	}
}

// soon allows for an election or a task that is under way.
func soon(check func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(500 * time.Millisecond) {
			if err := check(ctx); err == nil || time.Now().After(deadline) || ctx.Err() != nil {
				return err
			}
		}
	}
}

// statusIsTrue asks each member's etcd for itself.
func (s *site) statusIsTrue(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	status, err := s.status(ctx)
	list, listErr := s.client.MemberList(ctx)
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	if len(list.Members) != len(status.Members) || status.ClusterID != member.ID(list.Header.ClusterId).String() {
		return fmt.Errorf("it has %d members of %s, and etcd %d of %x", len(status.Members), status.ClusterID, len(list.Members), list.Header.ClusterId)
	}
	for _, m := range status.Members {
		own, err := s.client.Status(ctx, m.ClientURL)
		if err != nil {
			return fmt.Errorf("%s is said to be %s: %w", m.Name, m.State, err)
		}
		if member.ID(own.Header.MemberId).String() != m.ID || (own.Leader == own.Header.MemberId) != (status.Leader == m.Name) || own.IsLearner || len(own.Errors) > 0 {
			return fmt.Errorf("it has %+v, and etcd %v", m, own)
		}
	}
	return nil
}

// nothingLeaks allows each member an agent and an etcd, and the cluster a worker that writes and one that checks.
func (s *site) nothingLeaks(context.Context) error {
	var running []string
	for _, process := range s.descendants(s.PID()) {
		argv, _ := process.CmdLine()
		if open, _ := process.FileDescriptorsLen(); open > mostDescriptors {
			return fmt.Errorf("%v has %d descriptors", argv, open)
		}
		running = append(running, strings.Join(argv[:min(3, len(argv))], " "))
	}
	if members := len(s.handle.Record().Homes); len(running) > 2*members+2 {
		return fmt.Errorf("%d members have these processes: %q", members, running)
	}
	return nil
}

// backupsRestore founds a copy from the store, as a drill would, and compares it with the cluster.
func (s *site) backupsRestore(ctx context.Context) error {
	want, err := s.client.Get(ctx, campaign.Prefix, clientv3.WithPrefix())
	if err != nil {
		return err
	}
	if err := soon(func(ctx context.Context) error {
		status, err := s.status(ctx)
		if err == nil && (status.Backup == nil || status.Backup.Revision < want.Header.Revision) {
			err = fmt.Errorf("they stay behind revision %d: %+v", want.Header.Revision, status.Conditions)
		}
		return err
	})(ctx); err != nil {
		return err
	}
	drill := local.NewWith(s.t, os.Getenv(programVariable), s.t.TempDir())
	drill.Start("-f", drill.File(fmt.Sprintf("replicas: 1\nrestoreFrom: {url: %q}", s.store())))
	defer drill.Stop()
	drill.AwaitHealthy()
	client := drill.Client()
	defer client.Close()
	got, err := client.Get(ctx, campaign.Prefix, clientv3.WithPrefix())
	if err != nil {
		return err
	}
	// A write that had timed out may have taken effect since, and reached the backups.
	revision := want.Header.Revision
	for _, kv := range got.Kvs {
		revision = max(revision, kv.ModRevision)
	}
	if want, err = s.client.Get(ctx, campaign.Prefix, clientv3.WithPrefix(), clientv3.WithRev(revision)); err != nil {
		return err
	}
	same := func(a, b *mvccpb.KeyValue) bool {
		return bytes.Equal(a.Key, b.Key) && bytes.Equal(a.Value, b.Value) && a.ModRevision == b.ModRevision && a.CreateRevision == b.CreateRevision && a.Version == b.Version
	}
	if !slices.EqualFunc(got.Kvs, want.Kvs, same) {
		return fmt.Errorf("the copy's %d keys differ from the %d of revision %d", got.Count, want.Count, revision)
	}
	return nil
}
