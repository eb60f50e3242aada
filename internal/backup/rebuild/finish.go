package rebuild

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/lease/leasepb"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/dbfile"
	"quorate.dev/quorate/internal/sys/durable"
)

// RevisionBump puts a new epoch beyond any revision that a client saw in the last: that of writes which no
// backup has, or which a majority that is cut off goes on to take. It is a day at 11,000 writes a second.
const RevisionBump = 1_000_000_000

// UnknownTTL is the seconds given to a lease that ended before the log could ask for its TTL.
const UnknownTTL = 60

// Minor is the minor version of the etcd cluster that wrote the database, or 0 if it does not say.
func (d *Database) Minor() int {
	var minor int
	if cluster := d.tx.Bucket(schema.Cluster.Name()); cluster != nil {
		_, _ = fmt.Sscanf(string(cluster.Get(schema.ClusterClusterVersionKeyName)), "3.%d", &minor)
	}
	return minor
}

// Export finishes the file as one that `etcdctl snapshot save` might have written, and returns its size.
func (d *Database) Export() (int64, error) {
	if err := d.finish(); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(d.path, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	sum := sha256.New()
	size, err := io.Copy(sum, file)
	if err == nil {
		_, err = file.Write(sum.Sum(nil))
	}
	return size + sha256.Size, errors.Join(err, file.Sync())
}

// FirstMember is the one member with which a new epoch begins.
type FirstMember struct {
	Name    member.Name
	PeerURL string
	Token   member.Token
	// Revision is the epoch's first. All before it counts as compacted, so that watchers list again.
	Revision int64
	// Seamless has the epoch go on from the database's own revision and history instead.
	Seamless bool
	// Voters, if there are any, begin together, each on the same data. This member is one of them.
	Voters member.Peers
	// Index is how far the raft log of the last epoch had come, if that is known.
	Index uint64
	// SimpleTokens has the raft log begin as high as the revisions. Such a token names the entry that made it, and etcd
	// keeps its holder waiting until the log has come that far.
	SimpleTokens bool
}

// Install turns the file into an etcd data directory, on the same disk.
func (d *Database) Install(dir string, first FirstMember) error {
	if !first.Seamless { // An entry with no key carries the revision, as after etcdutl's --bump-revision.
		d.revision, d.horizon = first.Revision, noHistory
		if err := d.add(position{main: first.Revision}, dbfile.KeyValue{}, []byte{}); err != nil {
			return err
		}
	}
	// etcdutl copies the database that it is given. So it gets an empty one, whose membership is then
	// moved into the real one: that halves the room that a restore needs.
	target := filepath.Join(dir, "member", "snap", "db")
	if err := restoreEmpty(d.path+".empty", dir, first); err != nil {
		return fmt.Errorf("write the new member's log: %w", err)
	}
	if err := d.takeMembership(target); err != nil {
		return err
	}
	if first.SimpleTokens {
		if err := d.advanceLog(dir, max(uint64(first.Revision), first.Index)+uint64(len(first.Voters))); err != nil {
			return fmt.Errorf("advance the new member's log: %w", err)
		}
	}
	if err := d.finish(); err != nil {
		return err
	}
	return durable.Rename(d.path, target)
}

func restoreEmpty(path, dir string, first FirstMember) error {
	empty, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true})
	if err != nil {
		return err
	}
	defer os.Remove(path)
	err = empty.Update(func(tx *bolt.Tx) error {
		for _, bucket := range schema.AllBuckets {
			if _, err := tx.CreateBucket(bucket.Name()); err != nil {
				return err
			}
		}
		return nil
	})
	if err := errors.Join(err, empty.Close()); err != nil {
		return err
	}
	cluster := []string{string(first.Name) + "=" + first.PeerURL}
	for _, voter := range first.Voters {
		if voter.Name != first.Name {
			cluster = append(cluster, string(voter.Name)+"="+voter.PeerURL)
		}
	}
	return snapshot.NewV3(zap.NewNop()).Restore(snapshot.RestoreConfig{
		SnapshotPath: path, SkipHashCheck: true, OutputDataDir: dir, Name: string(first.Name), PeerURLs: []string{first.PeerURL},
		InitialCluster: strings.Join(cluster, ","), InitialClusterToken: string(first.Token),
	})
}

func (d *Database) takeMembership(path string) error {
	source, err := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer source.Close()
	if err := errors.Join(d.empty(schema.Members), d.empty(schema.MembersRemoved)); err != nil {
		return err
	}
	return source.View(func(tx *bolt.Tx) error {
		var err error
		for _, name := range [][]byte{schema.Members.Name(), schema.Meta.Name()} {
			err = errors.Join(err, tx.Bucket(name).ForEach(func(key, value []byte) error {
				return d.tx.Bucket(name).Put(bytes.Clone(key), bytes.Clone(value))
			}))
		}
		return err
	})
}

func (d *Database) empty(bucket backend.Bucket) error {
	if d.tx.Bucket(bucket.Name()) != nil {
		if err := d.tx.DeleteBucket(bucket.Name()); err != nil {
			return err
		}
	}
	_, err := d.tx.CreateBucket(bucket.Name())
	return err
}

// finish writes and closes the database. Alarms go, since they name members that will not be there.
func (d *Database) finish() error {
	err := errors.Join(d.grantLeases(), d.empty(schema.Alarm))
	err = errors.Join(err, d.markCompacted(max(d.compacted, min(d.horizon, d.revision))))
	if cluster := d.tx.Bucket(schema.Cluster.Name()); cluster != nil {
		err = errors.Join(err, cluster.Delete(schema.ClusterDowngradeKeyName))
	}
	if err != nil {
		return err
	}
	d.db.NoFreelistSync = false // etcd would otherwise read every page to find the free ones.
	if err := d.tx.Commit(); err != nil {
		return err
	}
	return errors.Join(d.db.Sync(), d.db.Close())
}

func (d *Database) markCompacted(revision int64) error {
	if revision <= 1 {
		return nil
	}
	meta, at := d.tx.Bucket(schema.Meta.Name()), position{main: revision}.bytes()
	return errors.Join(meta.Put(schema.ScheduledCompactKeyName, at), meta.Put(schema.FinishedCompactKeyName, at))
}

// grantLeases sees to it that every leased key can expire. etcd would keep one with no lease for ever.
func (d *Database) grantLeases() error {
	leases, err := d.tx.CreateBucketIfNotExists(schema.Lease.Name())
	for _, key := range d.live {
		if err == nil && key.lease != 0 && (leases.Get(leaseKey(key.lease)) == nil || d.ttls[key.lease] != 0) {
			err = d.grant(key.lease, cmp.Or(d.ttls[key.lease], UnknownTTL))
		}
	}
	return err
}

func leaseKey(id int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(id)) }

func (d *Database) grant(id, ttl int64) error {
	leases, err := d.tx.CreateBucketIfNotExists(schema.Lease.Name())
	if err != nil {
		return err
	}
	stored, err := proto.Marshal(&leasepb.Lease{ID: id, TTL: ttl})
	return errors.Join(err, leases.Put(leaseKey(id), stored))
}
