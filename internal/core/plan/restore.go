package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// Restores is the durable account of a cluster's restores and recoveries.
type Restores struct {
	// Spent are the IDs of all requests that were carried out or refused.
	Spent []string `json:"spent,omitempty"`
	// FirstMember is the member with which the present epoch began.
	FirstMember member.Name    `json:"seed,omitempty"`
	Last        RestoreOutcome `json:"last,omitzero"`
}

// RestoreOutcome is what came of a request.
type RestoreOutcome struct {
	ID      string `json:"id,omitempty"`
	Refused bool   `json:"refused,omitempty"`
	Message string `json:"message"`
}

func (r Restores) spend(id string) Restores {
	if id != "" {
		r.Spent = append(slices.Clone(r.Spent), id)
	}
	return r
}

// SettleRestore spends a request, in the record that has Token. Staged begins a new epoch on FirstMember; with
// none, the request is refused.
type SettleRestore struct {
	Token       member.Token
	ID          string
	FirstMember member.Name
	Staged      *member.TaskResult
	Refusal     string
	// AuthOff is set if the spec wants auth off, which the restored data may not have.
	AuthOff bool
}

// Edit implements RosterStep.
func (s SettleRestore) Edit(r *Roster) {
	r.editRecord(s.Token, func(record *ClusterRecord) {
		if slices.Contains(record.Restores.Spent, s.ID) {
			return
		}
		record.Restores = record.Restores.spend(s.ID)
		if s.Staged != nil {
			*record = record.succeededBy(s)
		} else {
			record.Restores.Last = RestoreOutcome{ID: s.ID, Refused: true, Message: s.Refusal}
		}
	})
}

// succeededBy keeps the version that the members run. The restored users may be any, so they are set
// again, unless the spec has never had a say in them.
func (f ClusterRecord) succeededBy(s SettleRestore) ClusterRecord {
	staged, progress := *s.Staged, Progress{Version: f.Progress.Version, AuthOn: f.Progress.AuthOn}
	if f.Progress.Users != "" || s.AuthOff {
		progress.Users = unknownUsers
	}
	point := fmt.Sprintf("revision %d", staged.Point.Revision)
	if !staged.Point.Time.IsZero() {
		point += ", of " + staged.Point.Time.UTC().Format(time.RFC3339) + ","
	}
	message := fmt.Sprintf("epoch %d began at revision %d, with %s from %s", staged.Epoch.Number, staged.FirstRevision, point, staged.Source)
	return ClusterRecord{
		Token: staged.Token, Epoch: staged.Epoch, Progress: progress,
		Restores: Restores{Spent: f.Restores.Spent, FirstMember: s.FirstMember, Last: RestoreOutcome{ID: s.ID, Message: strings.Join(append([]string{message}, staged.Notes...), "; ")}},
	}
}

func (s SettleRestore) String() string {
	if s.Staged == nil {
		return "refuse the request " + s.ID
	}
	return "record the new epoch"
}

func (SettleRestore) step() {}

// Fit reports whether the home's disk has the cluster's data, of any epoch, in a state to recover from.
func (s Seat) Fit() bool {
	return s.Report != nil && s.Report.DataRevision > 0 && !s.Foreign && s.Damage == "" && !s.Report.Fault.Damages()
}

// ErrQuorate is the error for a recovery of a cluster that needs none.
var ErrQuorate = errors.New("the cluster has quorum, so there is nothing to recover; lost members are replaced without it, and `quorate restore` goes back to a backup")

// Staging returns the task that prepares a request, on the member that is to be the new epoch's first.
// The observation must be fresh.
func Staging(seen Observation, request member.Restore) (RunTask, error) {
	view := NewView(seen)
	if seen.Founding == nil {
		return RunTask{}, errors.New("the cluster has not been founded; spec.restoreFrom gives a new one its data")
	}
	if request.Recover && (view.Quorate() || slices.ContainsFunc(view.Seats, Seat.unobservedButReady)) {
		return RunTask{}, ErrQuorate
	}
	candidates := filter(view.Seats, func(seat Seat) bool { return seat.Report != nil && !seat.Foreign })
	if len(candidates) == 0 {
		return RunTask{}, errNoAgent
	}
	task := member.Task{Kind: member.TaskStage, Restore: request, Token: seen.Founding.Token, Epoch: seen.Founding.Epoch}
	for _, seat := range candidates {
		task.Floor = max(task.Floor, seat.Report.DataRevision)
	}
	chosen := slices.MinFunc(candidates, func(a, b Seat) int {
		newest := 0
		if request.Recover && a.Fit() && b.Fit() {
			newest = cmp.Or(cmp.Compare(b.Report.DataRevision, a.Report.DataRevision), cmp.Compare(b.Report.Applied, a.Report.Applied))
		}
		return cmp.Or(
			preferring(request.Recover && a.Fit(), request.Recover && b.Fit()), newest,
			preferring(!a.Retiring && a.Damage == "", !b.Retiring && b.Damage == ""),
			preferring(!a.failing(), !b.failing()),
			preferring(!a.Report.Leads(), !b.Report.Leads()),
		)
	})
	return RunTask{chosen.Name, named(task)}, nil
}

var errNoAgent = errors.New("no member's agent answers; start at least one, even on an empty disk")

// restore touches no member until the new epoch's data is whole, checked and on a disk. A refusal is
// final: a request that lay in wait might destroy data at a moment that nobody chose.
func restore(s *situation) *Decision {
	request, founding := s.want.Backups.Request, s.seen.Founding
	if request.ID == "" || founding == nil || slices.Contains(founding.Restores.Spent, request.ID) {
		return nil
	}
	settle := SettleRestore{Token: founding.Token, ID: request.ID, AuthOff: s.want.AuthOff}
	refuse := func(why string) *Decision {
		settle.Refusal = why
		return act(settle, ReasonRestoreFailed, "the request %s is refused, and nothing is changed: %s", request.ID, why)
	}
	start, err := Staging(s.seen, request)
	switch {
	case errors.Is(err, errNoAgent):
		return nil // Later rules may bring one back.
	case err != nil:
		return refuse(err.Error())
	case founding.Progress.Adopting:
		return refuse("the cluster is being adopted, and its old members cannot be stopped")
	}
	seat, pending := s.followTask(start, ReasonRestoring, "preparing the data of a new epoch; nothing is changed until that is checked")
	if pending != nil {
		return pending
	}
	if staged := seat.Report.Staging; staged.Error != "" {
		return refuse(staged.Error)
	}
	settle.FirstMember, settle.Staged = seat.Name, &seat.Report.Staging.TaskResult
	return act(settle, ReasonRestoring, "beginning a new epoch with the data on %s", seat.Name)
}
