//go:build e2e && bench

package local

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/internal/control/load"
	"quorate.dev/quorate/test/local"
)

var plotPath = flag.String("plot", "../../../docs/slow.svg", "where the plot of throughput goes")

// A run is healthy for lead, and is measured from grace after the fault until its end.
const lead, grace, measured = 3 * time.Second, 15 * time.Second, 10 * time.Second

// slowness is a fault of a member, given its disk and its group.
type slowness struct {
	name   string
	strike func(t *testing.T, disk string, group int) (heal func())
}

func slowSyncs(sync time.Duration) slowness {
	return slowness{fmt.Sprint("syncs of ", sync), func(t *testing.T, disk string, _ int) func() { return slowDisk(t, disk, sync) }}
}

var slowLink = slowness{"link 100ms slower", func(t *testing.T, _ string, group int) func() { return badLink(t, group, 100*time.Millisecond, 0) }}

// course is what 16 writers saw. The fault came at lead.
type course struct{ load.Result }

func runCourse(t *testing.T, client *clientv3.Client, length time.Duration, strike func() (heal func())) course {
	defer client.Close()
	run := must(load.Start(t.Context(), client, load.Options{Writers: 16}))
	time.Sleep(lead)
	heal := strike()
	time.Sleep(length)
	time.AfterFunc(5*time.Second, heal) // A request that is under way gets its whole deadline.
	finished := time.After(6 * time.Second)
	result, err := run.Finish(t.Context())
	if <-finished; err != nil || result.LostWrites > 0 {
		t.Errorf("traffic: %v; error: %v", result, err)
	}
	return course{result}
}

// between counts the requests that ended in a span.
func (c course) between(from, to time.Duration) (rate float64, failed int) {
	for _, sample := range c.Samples {
		if end := sample.At + sample.Took; end < from || end >= to {
			continue
		} else if sample.Failed {
			failed++
		} else {
			rate += 1 / (to - from).Seconds()
		}
	}
	return rate, failed
}

func (c course) outcome() (rate float64, early, late int) {
	rate, _ = c.between(lead+grace, lead+grace+measured)
	_, early = c.between(0, lead+grace)
	return rate, early, c.Failed - early
}

func TestSlowMemberBesideBareEtcd(t *testing.T) {
	var panels []panel
	for _, fault := range []slowness{slowSyncs(10 * time.Millisecond), slowSyncs(100 * time.Millisecond), slowSyncs(time.Second), slowLink} {
		for _, role := range []string{"leader", "follower"} {
			var ours, theirs course
			var drained float64
			t.Run(fault.name+"/"+role+"/quorate", func(t *testing.T) {
				ours, drained = strikeQuorate(t, fault, role == "leader")
				rate, early, late := ours.outcome()
				fmt.Printf("%s, %s: %.0f%% of the %.0f a second with it drained (target 90); failed %d in the first %s, and %d after\n", role, fault.name, 100*rate/drained, drained, early, grace, late)
				if late > 0 || ours.LeaseExpired {
					t.Errorf("traffic: %v", ours)
				}
			})
			t.Run(fault.name+"/"+role+"/bare", func(t *testing.T) {
				theirs = strikeBare(t, fault, role == "leader")
				rate, early, late := theirs.outcome()
				healthy, _ := theirs.between(time.Second, lead)
				fmt.Printf("%s, %s: bare etcd keeps %.1f%% of its own %.0f; failed %d and %d; lease lost: %t\n", role, fault.name, 100*rate/healthy, healthy, early, late, theirs.LeaseExpired)
			})
			if fault.name == "syncs of 100ms" && ours.Requests > 0 && theirs.Requests > 0 {
				panels = append(panels, panel{fmt.Sprintf("The %s's disk slows to 100 ms a sync", role), ours, theirs})
			}
		}
	}
	if len(panels) == 2 {
		write(t, *plotPath, plot(panels))
		_ = os.Chmod(*plotPath, 0o644)
	}
}

func strikeQuorate(t *testing.T, fault slowness, leader bool) (_ course, drained float64) {
	s := siteWith(t, "replicas: 3")
	status := s.Status()
	m := status.Followers()[0]
	s.Run("member", "drain", m.Name)
	baseline := must(load.Start(t.Context(), s.Client(), load.Options{Writers: 16}))
	time.Sleep(time.Second + measured)
	drained, _ = course{must(baseline.Finish(t.Context()))}.between(time.Second, time.Second+measured)
	s.Run("member", "resume", m.Name)
	if status = s.AwaitHealthy(); leader {
		m = status.Member(status.Leader)
	}
	return runCourse(t, s.Client(), grace+measured, func() func() { return fault.strike(t, s.disk(m), s.group(m)) }), drained
}

func strikeBare(t *testing.T, fault slowness, leader bool) course {
	images, firstGroup := memoryDir(t), 40000+groupsPerSite*int(sites.Add(1))
	b := local.NewBare(t, []string{os.Getenv(programVariable), "etcd"}, 3, true)
	for i, m := range b.Members {
		system(t, "", "sh", "-ec", mountDisk+`mount_disk "$1" "$2"`, "sh", m.DataDir, filepath.Join(images, m.Name))
		t.Cleanup(func() { _ = syscall.Unmount(m.DataDir, syscall.MNT_DETACH) })
		m.Wrapper = []string{"setpriv", "--regid", strconv.Itoa(firstGroup + i), "--clear-groups", "--pdeathsig", "keep"}
	}
	b.Start()
	for _, m := range b.Members {
		local.AwaitPort(t, m.ClientURL)
	}
	client := b.Client()
	must(client.Put(t.Context(), "/first", ""))
	i := slices.IndexFunc(b.Members, func(m *local.BareMember) bool {
		status := must(client.Status(t.Context(), m.ClientURL))
		return (status.Leader == status.Header.MemberId) == leader
	})
	return runCourse(t, client, grace+measured, func() func() { return fault.strike(t, b.Members[i].DataDir, firstGroup+i) })
}

type panel struct {
	title        string
	ours, theirs course
}

// plot draws writes a second over time, in panels side by side.
func plot(panels []panel) string {
	const width, left, right, top, bottom, span = 380, 50, 365, 30, 175, lead + grace + measured
	peak := 0.0
	for _, p := range panels {
		for at := time.Duration(0); at < span; at += time.Second {
			ours, _ := p.ours.between(at, at+time.Second)
			theirs, _ := p.theirs.between(at, at+time.Second)
			peak = max(peak, ours, theirs)
		}
	}
	x := func(at time.Duration) float64 { return left + (right-left)*float64(at)/float64(span) }
	y := func(rate float64) float64 { return bottom - (bottom-top)*rate/peak }
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="220" font-family="sans-serif" font-size="12">`+"\n", width*len(panels))
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	fmt.Fprintf(&svg, `<text x="%d" y="212">Writes a second: <tspan fill="#1f77b4" font-weight="bold">Quorate</tspan> and <tspan fill="#d62728" font-weight="bold">bare etcd</tspan></text>`+"\n", left)
	for i, p := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(%d 0)"><text x="%d" y="18" font-weight="bold">%s</text>`+"\n", i*width, left, p.title)
		for rate := 0.0; rate <= peak; rate += 2000 {
			fmt.Fprintf(&svg, `<path d="M%d %.0fH%d" stroke="#ddd"/><text x="%d" y="%.0f" text-anchor="end">%.0f</text>`+"\n", left, y(rate), right, left-6, y(rate)+4, rate)
		}
		for at := time.Duration(0); lead+at <= span; at += 5 * time.Second {
			fmt.Fprintf(&svg, `<text x="%.0f" y="%d" text-anchor="middle">%s</text>`+"\n", x(lead+at), bottom+16, at)
		}
		for j, c := range []course{p.theirs, p.ours} {
			fmt.Fprintf(&svg, `<polyline fill="none" stroke-width="2" stroke="%s" points="`, []string{"#d62728", "#1f77b4"}[j])
			for at := time.Duration(0); at < span; at += time.Second {
				rate, _ := c.between(at, at+time.Second)
				fmt.Fprintf(&svg, "%.0f,%.0f ", x(at+time.Second/2), y(rate))
			}
			svg.WriteString("\"/>\n")
		}
		svg.WriteString("</g>\n")
	}
	return svg.String() + "</svg>\n"
}
