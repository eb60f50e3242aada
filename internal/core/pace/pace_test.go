package pace_test

import (
	"slices"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/pace"
)

const ms = time.Millisecond

var fast = member.Pace{Sync: ms, RoundTrip: ms, Read: 2 * ms}

func with(change func(*member.Pace)) member.Pace {
	figures := fast
	change(&figures)
	return figures
}

func syncs(d time.Duration) member.Pace { return with(func(p *member.Pace) { p.Sync = d }) }
func trips(d time.Duration) member.Pace {
	return with(func(p *member.Pace) { p.RoundTrip, p.Read = d, 2*d })
}

func amongThree(own member.Pace, others ...member.Pace) pace.Sample {
	return pace.Sample{Own: own, Others: others, Quorum: 2}
}

type trial struct {
	judge   pace.Judge
	now     time.Time
	verdict member.Slowness
}

// until repeats the samples, one a second, and returns how long it took until the member was slow, or was not.
func (tr *trial) until(slow bool, samples ...pace.Sample) time.Duration {
	for i := range 3600 {
		tr.now = tr.now.Add(time.Second)
		if tr.verdict = tr.judge.Weigh(tr.now, tr.verdict, samples[i%len(samples)]); (tr.verdict.Cause != "") == slow {
			return time.Duration(i+1) * time.Second
		}
	}
	return never
}

const never = time.Duration(0)

func newTrial() *trial {
	tr := &trial{now: time.Date(2030, time.March, 1, 12, 0, 0, 0, time.UTC)}
	tr.until(false, amongThree(fast))
	return tr
}

func TestOnlyAMinorityThatStandsOutIsSlow(t *testing.T) {
	usual, stall := amongThree(fast, fast, fast), amongThree(syncs(time.Second), fast, fast)
	for name, c := range map[string]struct {
		samples []pace.Sample
		cause   member.SlowCause
		after   time.Duration
	}{
		"syncs of 10 ms":              {[]pace.Sample{amongThree(syncs(10*ms), fast, fast)}, member.SlowSyncs, 8 * time.Second},
		"syncs of 1 s":                {[]pace.Sample{stall}, member.SlowSyncs, 4 * time.Second},
		"a link of 100 ms":            {[]pace.Sample{amongThree(trips(100*ms), fast, fast)}, member.SlowRoundTrips, 6 * time.Second},
		"slow applies":                {[]pace.Sample{amongThree(with(func(p *member.Pace) { p.Read = 600 * ms }), fast, fast)}, member.SlowApplies, 12 * time.Second},
		"two of five":                 {[]pace.Sample{{Own: syncs(100 * ms), Others: []member.Pace{syncs(100 * ms), fast, fast, fast}, Quorum: 3}}, member.SlowSyncs, 4 * time.Second},
		"three of five":               {samples: []pace.Sample{{Own: syncs(100 * ms), Others: []member.Pace{syncs(100 * ms), syncs(100 * ms), fast, fast}, Quorum: 3}}},
		"two of three":                {samples: []pace.Sample{amongThree(syncs(100*ms), syncs(100*ms), fast)}},
		"all":                         {samples: []pace.Sample{amongThree(syncs(900*ms), syncs(400*ms), syncs(500*ms))}},
		"a peer that gives no figure": {samples: []pace.Sample{amongThree(syncs(time.Second), member.Pace{}, fast)}},
		"a zone 30 ms away":           {samples: []pace.Sample{amongThree(trips(62*ms), fast, fast)}},
		"a fast disk among faster":    {samples: []pace.Sample{amongThree(syncs(5*ms), syncs(ms/10), syncs(ms/10))}},
		"stalls of three seconds":     {samples: slices.Concat(slices.Repeat([]pace.Sample{stall}, 3), slices.Repeat([]pace.Sample{usual}, 6))},
		"work of its own":             {samples: []pace.Sample{{Own: stall.Own, Others: stall.Others, Quorum: 2, Excused: true}}},
	} {
		tr := newTrial()
		if after := tr.until(true, c.samples...); after != c.after || tr.verdict.Cause != c.cause {
			t.Errorf("%s: got %q after %s, want %q after %s", name, tr.verdict.Cause, after, c.cause, c.after)
		}
	}
}

func TestEachRelapseDoublesTheProbationUntilAnHourPassesWithNone(t *testing.T) {
	tr, slow, usual := newTrial(), amongThree(syncs(100*ms), fast, fast), amongThree(fast)
	for _, want := range []int{30, 60, 120, 240, 480, 960, 960} {
		tr.until(true, slow)
		if got := tr.until(false, usual); got != time.Duration(want)*time.Second {
			t.Fatalf("the verdict ended after %s, want %d s", got, want)
		}
	}
	tr.until(true, usual)
	if tr.until(true, slow); tr.until(false, usual) != 30*time.Second {
		t.Error("the relapses are not forgotten")
	}
}

func TestAVerdictStandsWithoutEvidenceAndEndsWhenAllAreSlow(t *testing.T) {
	tr := newTrial()
	tr.until(true, amongThree(syncs(200*ms), fast, fast))
	for name, sample := range map[string]pace.Sample{
		"a peer is down": amongThree(syncs(200*ms), fast), "etcd is down": amongThree(member.Pace{}, fast, fast), "it is only less slow": amongThree(syncs(5*ms), fast, fast),
	} {
		if after := tr.until(false, sample); after != never {
			t.Fatalf("%s, and the verdict ends after %s", name, after)
		}
	}
	if tr.until(false, amongThree(syncs(200*ms), syncs(150*ms), syncs(250*ms))) == never || tr.judge.Strained() != 200*ms {
		t.Errorf("all are slow: the verdict is %+v, and the strain %s", tr.verdict, tr.judge.Strained())
	}
}
