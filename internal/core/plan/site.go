package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// The reasons that come of standbys and switchovers.
const (
	ReasonStandby          Reason = "Standby"
	ReasonFollowing        Reason = "Following"
	ReasonStandbyFailing   Reason = "StandbyFailing"
	ReasonDemoting         Reason = "Demoting"
	ReasonPromoting        Reason = "Promoting"
	ReasonSwitchoverFailed Reason = "SwitchoverFailed"
)

// Sites is what a spec says of standbys and switchovers.
type Sites struct {
	// Standby has a new cluster begin as one. Whether a cluster that exists is one, only its record says, so that no
	// manifest changes that by being old.
	Standby bool `json:"standby,omitempty" needs:"Sites"`
	// From is a store that it follows besides its own.
	From    member.Place  `json:"from,omitzero" needs:"Sites"`
	Delay   time.Duration `json:"delay,omitempty" needs:"Sites"`
	Request Switchover    `json:"request,omitzero" needs:"Sites"`
}

// Switchover is a request, which counts once.
type Switchover struct {
	// Aim always has the request's ID, and the rest unless Demote is set.
	member.Aim
	Demote bool `json:"demote,omitempty" needs:"Sites"`
	// Store is the one that decides who follows a demotion. By default it is the first that can.
	Store member.StoreName `json:"store,omitempty" needs:"Sites"`
}

// SwitchoverMark begins the ID of a switchover, which is spent and settled as a restore's is.
const SwitchoverMark = "switchover/"

// Site is a cluster's part among sites. The zero value is a primary that was never anything else.
type Site struct {
	Standby bool `json:"standby,omitempty" needs:"Sites"`
	// Demoted is set if the standby has been a primary. Token is empty if it was fenced by then.
	Demoted bool                 `json:"demoted,omitempty" needs:"Sites"`
	Token   member.DemotionToken `json:"token,omitempty" needs:"Sites"`
	// Promotion is set if the present epoch began with one.
	Promotion *member.Promotion `json:"promotion,omitempty" needs:"Sites"`
}

// IsStandby is false for nil.
func (f *ClusterRecord) IsStandby() bool { return f != nil && f.Site.Standby }

// PendingSwitchover returns the request that has been neither carried out nor refused, if there is one.
func PendingSwitchover(want Spec, seen Observation) (Switchover, bool) {
	request := want.Sites.Request
	return request, request.Request != "" && seen.Founding != nil && !slices.Contains(seen.Founding.Restores.Spent, request.Request)
}

// refuseSwitchover is final, so that no request lies in wait.
func (s *situation) refuseSwitchover(id, format string, args ...any) *Decision {
	step := SettleRestore{Token: s.seen.Founding.Token, ID: id, Refusal: fmt.Sprintf(format, args...)}
	return act(step, ReasonSwitchoverFailed, "the request %s is refused: %s", strings.TrimPrefix(id, SwitchoverMark), step.Refusal)
}

func refuseIdleSwitchover(s *situation) *Decision {
	switch request, pending := PendingSwitchover(s.want, s.seen); {
	case pending && s.want.Paused:
		return s.refuseSwitchover(request.Request, "the cluster was paused; resume it, and ask again")
	case pending && s.want.Replicas == 0:
		return s.refuseSwitchover(request.Request, "the cluster was scaled to zero; give it replicas, and ask again")
	}
	return nil
}

func switchOver(s *situation) *Decision {
	request, pending := PendingSwitchover(s.want, s.seen)
	switch standby := s.seen.Founding.IsStandby(); {
	case !pending:
		return nil
	case request.Demote && standby:
		return s.refuseSwitchover(request.Request, "the cluster is a standby already")
	case request.Demote:
		return s.demote(request)
	case !standby:
		return s.refuseSwitchover(request.Request, "the cluster is no standby; if it is Fenced, `quorate demote` makes it one")
	}
	return s.promote(request.Aim)
}

// recallSite completes a new record. What the disks say counts before what the spec does, and a member that was demoted
// may have left a token.
func (s *situation) recallSite(founding *ClusterRecord) {
	founding.Restores = founding.Restores.spend(s.want.Sites.Request.Request)
	follows := slices.ContainsFunc(s.seen.Reports(), func(r *member.Report) bool {
		return r != nil && (r.Following != "" || r.Demoted != nil) && r.Token == founding.Token
	})
	if follows || founding.Token == "" && s.want.Sites.Standby {
		founding.Founders, founding.Site = nil, Site{Standby: true, Demoted: founding.Token != ""}
	}
}
