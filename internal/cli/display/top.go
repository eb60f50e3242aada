package display

import (
	"cmp"
	"fmt"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// Usage is one row of `top`. Its JSON form is that of `top -o json`.
type Usage struct {
	Name  member.Name   `json:"name"`
	Role  v1alpha1.Role `json:"role"`
	State member.State  `json:"state"`
	// Slow is the verdict against the member, in words.
	Slow string `json:"slow,omitempty"`
	// Measured is nil until etcd has run for a few seconds.
	*Measured
}

// Measured is what a member's agent last measured.
type Measured struct {
	AgeSeconds           float64 `json:"ageSeconds"`
	Cores                float64 `json:"cores"`
	ResidentBytes        int64   `json:"residentBytes"`
	DBBytes              int64   `json:"dbBytes"`
	DBBytesInUse         int64   `json:"dbBytesInUse"`
	QuotaBytes           int64   `json:"quotaBytes"`
	RequestsPerSecond    float64 `json:"requestsPerSecond"`
	FsyncSeconds         float64 `json:"fsyncSeconds"`
	PeerRoundTripSeconds float64 `json:"peerRoundTripSeconds"`
	// RaftLag counts the entries that the member knows to be committed and has not applied or, for
	// one that is not healthy, those by which it trails the leader.
	RaftLag uint64 `json:"raftLag"`
}

// UsageOf has one row for each home.
func UsageOf(seen plan.Observation, now time.Time) []Usage {
	view := plan.NewView(seen)
	rows := []Usage{}
	for _, seat := range view.Seats {
		row := Usage{Name: seat.Name, State: seat.State()}
		switch {
		case view.Leader != nil && view.Leader.Name == seat.Name:
			row.Role = v1alpha1.RoleLeader
		case seat.Voter():
			row.Role = v1alpha1.RoleFollower
		case seat.Member():
			row.Role = v1alpha1.RoleLearner
		}
		if seat.Report.IsSlow() {
			row.Slow = seat.Report.Slow.String()
		}
		if r := seat.Report; r != nil && !r.Usage.MeasuredAt.IsZero() {
			// Reports are up to a second apart, which under load would pass for a lag of thousands.
			committed := r.Commit
			if view.Leader != nil && !seat.Healthy() {
				committed = max(committed, view.Leader.Report.Commit)
			}
			row.Measured = &Measured{
				AgeSeconds: max(0, now.Sub(r.Usage.MeasuredAt)).Seconds(), Cores: r.Usage.Cores, ResidentBytes: r.Usage.ResidentBytes,
				DBBytes: r.DBSize, DBBytesInUse: r.DBSizeInUse, QuotaBytes: r.Usage.QuotaBytes, RequestsPerSecond: r.Usage.RequestsPerSecond,
				FsyncSeconds: cmp.Or(r.Pace.Sync, r.Usage.Fsync).Seconds(), PeerRoundTripSeconds: cmp.Or(r.Pace.RoundTrip, r.Usage.PeerRoundTrip).Seconds(),
				RaftLag: committed - min(committed, r.Applied),
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// Top is the table of `top`.
func Top(usage []Usage) string {
	header := []string{"MEMBER", "ROLE", "STATE", "CPU", "MEMORY", "DATABASE", "QUOTA", "REQ/S", "FSYNC", "PEER-RTT", "LAG", "AGE"}
	latency := func(seconds float64) string {
		if seconds == 0 {
			return ""
		}
		return Milliseconds(time.Duration(seconds * float64(time.Second)))
	}
	var rows [][]string
	notes := ""
	for _, u := range usage {
		row := make([]string, len(header))
		copy(row, []string{line(string(u.Name)), string(u.Role), state(u.State) + slowMark(u.Slow != "")})
		if u.Slow != "" {
			notes += wary.Render(line(string(u.Name)+" is slow: "+u.Slow)) + "\n"
		}
		if u.Measured != nil {
			copy(row[3:], []string{
				fmt.Sprintf("%.0fm", 1000*u.Cores), Bytes(u.ResidentBytes), Bytes(u.DBBytes),
				fmt.Sprintf("%.0f%% of %s", 100*float64(u.DBBytes)/float64(max(1, u.QuotaBytes)), Bytes(u.QuotaBytes)),
				fmt.Sprintf("%.0f", u.RequestsPerSecond), latency(u.FsyncSeconds), latency(u.PeerRoundTripSeconds),
				fmt.Sprint(u.RaftLag), fmt.Sprintf("%.0fs", u.AgeSeconds),
			})
		}
		rows = append(rows, row)
	}
	return Table(header, rows) + notes
}
