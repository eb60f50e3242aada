// Package agentapi is version 1 of the agent's API: JSON over mutual TLS, under the peer CA.
package agentapi

import (
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// MaxBody is the size limit of a request or an answer.
const MaxBody = 4 << 20

// LongPoll is the longest that an agent holds a request for its next report.
const LongPoll = 30 * time.Second

// A Route is one call: a POST of In that is answered with Out.
type Route[In, Out any] struct {
	Path string
	// Timeout bounds the call at both ends.
	Timeout time.Duration
}

// Done is the answer of a call that has nothing to say.
type Done struct{}

// ReportQuery chooses among an agent's reports.
type ReportQuery struct {
	// Fresh asks etcd now, instead of answering from the last check.
	Fresh bool `json:"fresh,omitempty"`
	// After holds the answer until the report's sequence differs from it.
	After uint64 `json:"after,omitempty"`
	// Within ends that wait before LongPoll does. Agents of commit 6f19925 take no notice of it.
	Within time.Duration `json:"within,omitempty"`
}

// Hold is how long the answer may be held.
func (q ReportQuery) Hold() time.Duration {
	if q.Within > 0 {
		return min(q.Within, LongPoll)
	}
	return LongPoll
}

// The routes that every agent serves.
var (
	Report         = Route[ReportQuery, member.Report]{"/v1/report", 1500 * time.Millisecond}
	NextReport     = Route[ReportQuery, member.Report]{"/v1/report/next", LongPoll + 5*time.Second}
	Grant          = Route[member.GrantOrder, Done]{"/v1/grant", 5 * time.Second}
	Restart        = Route[member.RestartOrder, Done]{"/v1/restart", 10 * time.Second}
	Drain          = Route[member.DrainOrder, Done]{"/v1/drain", 10 * time.Second}
	Resume         = Route[member.ResumeOrder, Done]{"/v1/resume", 5 * time.Second}
	HandOff        = Route[member.HandOffOrder, Done]{"/v1/hand-off", 15 * time.Second}
	Membership     = Route[member.MembershipOrder, Done]{"/v1/membership", 15 * time.Second}
	SetAside       = Route[member.SetAsideOrder, Done]{"/v1/set-aside", 20 * time.Second}
	Shutdown       = Route[member.ShutdownOrder, Done]{"/v1/shutdown", 5 * time.Second}
	Wake           = Route[member.WakeOrder, Done]{"/v1/wake", 5 * time.Second}
	Defragment     = Route[member.DefragmentOrder, Done]{"/v1/defragment", 10 * time.Second}
	Disarm         = Route[member.DisarmOrder, Done]{"/v1/disarm", 10 * time.Second}
	Downgrade      = Route[member.DowngradeOrder, Done]{"/v1/downgrade", 15 * time.Second}
	Hash           = Route[member.HashOrder, member.Hash]{"/v1/hash", 5 * time.Minute}
	Condemn        = Route[member.CondemnOrder, Done]{"/v1/condemn", 10 * time.Second}
	SetUsers       = Route[member.AuthOrder, Done]{"/v1/users", 30 * time.Second}
	Seal           = Route[member.SealOrder, Done]{"/v1/seal", 5 * time.Second}
	Lift           = Route[member.LiftOrder, Done]{"/v1/lift", 5 * time.Second}
	Demote         = Route[member.DemoteOrder, Done]{"/v1/demote", 10 * time.Second}
	Follow         = Route[member.FollowOrder, Done]{"/v1/follow", 5 * time.Second}
	DeleteSetAside = Route[member.DeleteSetAsideOrder, Done]{"/v1/set-aside/delete", time.Minute}
	// Clients are the busiest of those that the gate has seen.
	Clients = Route[Done, []member.Traffic]{"/v1/clients", 5 * time.Second}
	// Log is the last lines of the agent's and etcd's log. It is served on hosts only.
	Log     = Route[Done, []byte]{"/v1/log", 10 * time.Second}
	Hold    = Route[member.HoldOrder, Done]{"/v1/gate/hold", 500 * time.Millisecond}
	Release = Route[member.ReleaseOrder, Done]{"/v1/gate/release", 10 * time.Second}
)
