package campaign

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
)

// drillKey is written only to copies.
const drillKey = "/drill"

// Soon returns nil once a check passes. It allows for an election or a task that is under way.
func Soon(ctx context.Context, check func(context.Context) error) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(500 * time.Millisecond) {
		if err := check(ctx); err == nil || time.Now().After(deadline) || ctx.Err() != nil {
			return err
		}
	}
}

// soonOfAll is Soon for a check that asks every member. One that is found slow as a storm ends takes no clients for
// a minute or more, so that time does not count. The campaign's patience still ends the wait.
func (i Inspector) soonOfAll(ctx context.Context, check func(context.Context) error) error {
	for {
		drained := false
		err := Soon(ctx, func(ctx context.Context) error {
			err := check(ctx)
			drained = drained || err != nil && i.hasDrainedMember(ctx)
			return err
		})
		if err == nil || !drained || ctx.Err() != nil {
			return err
		}
	}
}

func (i Inspector) hasDrainedMember(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	status, err := i.Status(ctx)
	return err == nil && slices.ContainsFunc(status.Members, func(m v1alpha1.MemberStatus) bool { return member.State(m.State) == member.Maintenance })
}

// Inspector is what a platform adds to the inspections.
type Inspector struct {
	Client *clientv3.Client
	// Status must have the latest figures.
	Status func(context.Context) (v1alpha1.EtcdClusterStatus, error)
	// Leaks says what is there that should not be.
	Leaks func(context.Context) error
	// Drill founds a copy from the store, which backs up to that store too. It calls use, has the copy's backups take
	// what that wrote, and removes the copy.
	Drill func(use func(*clientv3.Client) error) error
}

// Inspections are those of any platform.
func (i Inspector) Inspections() []Inspection {
	return []Inspection{
		{Promise: NoLostWrite, Check: i.membersAgree},
		{Promise: Truthful, Check: func(ctx context.Context) error { return i.soonOfAll(ctx, i.statusIsTrue) }},
		{Promise: NoLeak, Check: func(ctx context.Context) error { return Soon(ctx, i.Leaks) }},
		{Promise: Unspoilt, Check: i.hasNothingOfADrill},
		{Promise: Restorable, Check: i.backupsRestore},
	}
}

// statusIsTrue asks each member's etcd for itself.
func (i Inspector) statusIsTrue(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	status, err := i.Status(ctx)
	list, listErr := i.Client.MemberList(ctx)
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	if len(list.Members) != len(status.Members) || status.ClusterID != member.ID(list.Header.ClusterId).String() {
		return fmt.Errorf("it has %d members of %s, and etcd %d of %x", len(status.Members), status.ClusterID, len(list.Members), list.Header.ClusterId)
	}
	for _, m := range status.Members {
		own, err := i.Client.Status(ctx, m.ClientURL)
		if err != nil {
			return fmt.Errorf("%s is said to be %s: %w", m.Name, m.State, err)
		}
		if member.ID(own.Header.MemberId).String() != m.ID || (own.Leader == own.Header.MemberId) != (status.Leader == m.Name) || own.IsLearner || len(own.Errors) > 0 {
			return fmt.Errorf("it has %+v, and etcd %v", m, own)
		}
	}
	return nil
}

// membersAgree compares the members' data, of which a client sees only what one member has. It goes by the first
// comparison that can be made, since Quorate would soon replace a member that differs, and so hide it.
func (i Inspector) membersAgree(ctx context.Context) error {
	var hashes map[string]uint32
	if err := i.soonOfAll(ctx, func(ctx context.Context) (err error) {
		hashes, err = i.hashes(ctx)
		return err
	}); err != nil {
		return err
	}
	if len(slices.Compact(slices.Collect(maps.Values(hashes)))) > 1 {
		return fmt.Errorf("the members' keys have different hashes at one revision: %v", hashes)
	}
	return nil
}

func (i Inspector) hashes(ctx context.Context) (map[string]uint32, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	status, err := i.Status(ctx)
	if err != nil {
		return nil, err
	}
	revision := int64(math.MaxInt64)
	for _, m := range status.Members {
		own, err := i.Client.Status(ctx, m.ClientURL)
		if err != nil {
			return nil, fmt.Errorf("ask %s for its revision: %w", m.Name, err)
		}
		revision = min(revision, own.Header.Revision)
	}
	hashes, compactions := map[string]uint32{}, map[int64]bool{}
	for _, m := range status.Members {
		own, err := i.Client.HashKV(ctx, m.ClientURL, revision)
		if err != nil {
			return nil, fmt.Errorf("hash the keys of %s: %w", m.Name, err)
		}
		hashes[m.Name], compactions[own.CompactRevision] = own.Hash, true
	}
	if len(compactions) > 1 {
		return nil, fmt.Errorf("the members have compacted at different revisions: %v", compactions)
	}
	return hashes, nil
}

func (i Inspector) hasNothingOfADrill(ctx context.Context) error {
	found, err := i.Client.Get(ctx, drillKey)
	if err == nil && found.Count > 0 {
		return errors.New("the cluster has a key that was written to a drill's copy")
	}
	return err
}

// backupsRestore compares a drill's copy with the cluster.
func (i Inspector) backupsRestore(ctx context.Context) error {
	now, err := i.Client.Get(ctx, drillKey)
	if err != nil {
		return err
	}
	revision := now.Header.Revision
	if err := Soon(ctx, func(ctx context.Context) error {
		status, err := i.Status(ctx)
		if err == nil && (status.Backup == nil || status.Backup.Revision < revision) {
			err = fmt.Errorf("they stay behind revision %d: %+v", revision, status.Conditions)
		}
		return err
	}); err != nil {
		return err
	}
	return i.Drill(func(drill *clientv3.Client) error {
		got, err := drill.Get(ctx, Prefix, clientv3.WithPrefix())
		if err != nil {
			return err
		}
		// A write that had timed out may have taken effect since, and reached the backups.
		for _, kv := range got.Kvs {
			revision = max(revision, kv.ModRevision)
		}
		want, err := i.Client.Get(ctx, Prefix, clientv3.WithPrefix(), clientv3.WithRev(revision))
		if err != nil {
			return fmt.Errorf("the copy has revision %d: %w", revision, err)
		}
		if !slices.EqualFunc(got.Kvs, want.Kvs, sameVersion) {
			return fmt.Errorf("the copy's %d keys differ from the %d of revision %d", got.Count, want.Count, revision)
		}
		_, err = drill.Put(ctx, drillKey, "")
		return err
	})
}

func sameVersion(a, b *mvccpb.KeyValue) bool {
	return bytes.Equal(a.Key, b.Key) && bytes.Equal(a.Value, b.Value) && a.ModRevision == b.ModRevision && a.CreateRevision == b.CreateRevision && a.Version == b.Version
}
