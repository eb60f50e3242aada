//go:build bench && linux

package sites

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/test/local"
)

const (
	valueSize, batch = 4 << 10, 100
	interval         = 5 * time.Second
	writesPerSecond  = 1000
	loadLength       = time.Minute
	longPatience     = 30 * time.Minute
)

// judge prints a figure beside its target. A miss does not fail the run, since it may be the machine's.
func judge(met bool, format string, args ...any) {
	fmt.Printf("%s  %s\n", map[bool]string{true: "met ", false: "MISS"}[met], fmt.Sprintf(format, args...))
}

func Test770Megabytes(t *testing.T) { measure(t, 125_000, 3) }

// The first primary has one member, or the two sites would take 70 GB of disk.
func TestTenTimesThat(t *testing.T) { measure(t, 1_250_000, 1) }

func measure(t *testing.T, values, firstReplicas int) {
	s := servers(t, false)
	spec := func(lines ...string) string {
		backup := strings.Replace(s.backup(s.east), "interval: 1s", "retention: {count: 1}", 1)
		return strings.Join(append(lines, "etcd: {quota: 8Gi}", backup), "\n")
	}
	primary := local.Up(t, fmt.Sprintf("replicas: %d\netcd: {quota: 8Gi}", firstReplicas))
	fill(t, primary.Client(), values)
	primary.Run("apply", "-f", primary.File(spec(fmt.Sprint("replicas: ", firstReplicas))))
	awaitLong(primary, func(now local.Status) bool { return now.Healthy() && has(now.Backup, 2) && now.Backup.HasCredentials })
	fmt.Printf("      the database has %d MB\n", must(primary.Client().Status(t.Context(), primary.Endpoints()[0]))(t).DbSize/1e6)
	standby := startStandby(t, spec("standby: {}"))

	p := &pair{stores: s, t: t, primary: primary, standby: standby}
	client := p.client()
	syscall.Sync()
	rate, lag := worstLag(t, client, standby.Status())
	judge(lag <= interval+5*time.Second && rate > 0.95*writesPerSecond, "the worst lag of any copy under %.0f writes a second: %.1f s; target %s", rate, lag.Seconds(), interval+5*time.Second)

	pause := longestPause(client, func() { p.switchOver() })
	if start := startOfEtcd(t, standby); firstReplicas == 1 {
		judge(pause <= start+5*time.Second, "a switchover pauses writes for %.1f s, of which etcd takes %.1f s to start; target that and 5 s", pause.Seconds(), start.Seconds())
	} else {
		judge(pause <= 10*time.Second, "a switchover pauses writes for %.1f s, of which etcd takes %.1f s to start; target 10 s", pause.Seconds(), start.Seconds())
	}
	discard(t, primary)
	awaitLong(standby, func(now local.Status) bool { return has(now.Backup, 2) && now.Backup.HasCredentials })
	discard(t, standby)

	// The restore goes first, and leaves the store as it is for the failover. Each begins its backups as soon as it can.
	restored := local.New(t)
	restore := untilThreeServe(restored, func() {
		restored.Start("-f", restored.File(fmt.Sprintf("etcd: {quota: 8Gi}\nrestoreFrom: {%s}\n%s", s.east, s.backup(s.west))))
	})
	discard(t, restored)
	standby = startStandby(t, spec("standby: {}"))
	failover := untilThreeServe(standby, func() { standby.Run("promote", "--confirm", "main") })
	judge(restore >= 3*failover, "three voters serve %.1f s after a failover, of which etcd takes %.1f s to start, and %.1f s after a restore: %.1f times sooner; target 3",
		failover.Seconds(), startOfEtcd(t, standby).Seconds(), restore.Seconds(), restore.Seconds()/failover.Seconds())
}

// fill writes values of which half is noise and half is zeros.
func fill(t *testing.T, client *clientv3.Client, values int) {
	var group errgroup.Group
	group.SetLimit(4)
	for first := 0; first < values; first += batch {
		group.Go(func() error {
			var puts []clientv3.Op
			for n := first; n < first+batch; n++ {
				value := make([]byte, valueSize)
				_, _ = rand.Read(value[:valueSize/2])
				puts = append(puts, clientv3.OpPut(fmt.Sprintf("/data/%07d", n), string(value)))
			}
			_, err := client.Txn(t.Context()).Then(puts...).Commit()
			return err
		})
	}
	check(t, group.Wait())
}

func awaitLong(c *local.Cluster, met func(local.Status) bool) {
	for began, done := time.Now(), false; !done; {
		round := time.Now()
		c.Await("it has come that far", func(now local.Status) bool {
			done = met(now)
			return done || time.Since(round) > time.Minute && time.Since(began) < longPatience
		})
	}
}

func startStandby(t *testing.T, spec string) *local.Cluster {
	c := local.New(t)
	c.Start("-f", c.File(spec))
	awaitLong(c, func(now local.Status) bool {
		return now.Standby != nil && now.Standby.Copies == 3 && meta.IsStatusConditionTrue(now.Conditions, v1alpha1.ConditionReady)
	})
	return c
}

func discard(t *testing.T, c *local.Cluster) {
	c.Kill()
	local.Eventually(t, "its files to go", func() bool { return os.RemoveAll(c.Dir) == nil })
}

func untilThreeServe(c *local.Cluster, begin func()) time.Duration {
	syscall.Sync()
	began := time.Now()
	begin()
	awaitLong(c, func(now local.Status) bool { return now.ReadyReplicas == 3 })
	return time.Since(began)
}

// worstLag is the greatest age that an acknowledged write has while some member's copy lacks it.
func worstLag(t *testing.T, client *clientv3.Client, standby local.Status) (rate float64, worst time.Duration) {
	const writers = 50
	var acknowledged sync.Map
	var count atomic.Int64
	ctx, cancel := context.WithTimeout(t.Context(), loadLength)
	defer cancel()
	var writing sync.WaitGroup
	for writer := range writers {
		writing.Go(func() {
			for pace := time.Tick(writers * time.Second / writesPerSecond); ctx.Err() == nil; <-pace {
				if put, err := client.Put(ctx, fmt.Sprint("/load/", writer, "/", count.Load()%100), strings.Repeat(rand.Text(), 10)); err == nil {
					acknowledged.Store(put.Header.Revision, time.Now())
					count.Add(1)
				}
			}
		})
	}
	gauge := regexp.MustCompile(`(?m)^quorate_standby_revision (\S+)`)
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		for _, m := range standby.Members {
			revision := must(strconv.ParseFloat(gauge.FindStringSubmatch(metricsOf(standby, m.Name))[1], 64))(t)
			if at, lacks := acknowledged.Load(int64(revision) + 1); lacks {
				worst = max(worst, time.Since(at.(time.Time)))
			}
		}
	}
	writing.Wait()
	return float64(count.Load()) / loadLength.Seconds(), worst
}

// longestPause is the longest time between two acknowledged writes.
func longestPause(client *clientv3.Client, during func()) (longest time.Duration) {
	var over atomic.Bool
	var writing sync.WaitGroup
	writing.Go(func() {
		for last, done := time.Now(), false; !done; time.Sleep(time.Millisecond) {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			if _, err := client.Put(ctx, "/probe", ""); err == nil {
				longest, last, done = max(longest, time.Since(last)), time.Now(), over.Load()
			}
			cancel()
		}
	})
	during()
	over.Store(true)
	writing.Wait()
	return longest
}

// startOfEtcd is how long the median member's etcd took to load its data, by its agent's log.
func startOfEtcd(t *testing.T, c *local.Cluster) time.Duration {
	var took []time.Duration
	for _, m := range c.Status().Members {
		var began time.Time
		for line := range strings.Lines(c.Log(m.Name)) {
			var entry struct {
				Time time.Time
				Msg  string
			}
			if json.Unmarshal([]byte(line), &entry) != nil || !strings.HasPrefix(entry.Msg, "the member is ") {
				continue
			} else if entry.Msg == "the member is Starting" {
				began = entry.Time
			} else if !began.IsZero() {
				took = append(took, entry.Time.Sub(began))
				break
			}
		}
	}
	if slices.Sort(took); len(took) != 3 {
		t.Fatalf("%d members have started", len(took))
	}
	t.Log("the members' etcds took", took)
	return took[1]
}
