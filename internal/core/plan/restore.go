package plan

import (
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

// Pending returns the request that has been neither carried out nor refused, if there is one.
func Pending(want Spec, seen Observation) (member.Restore, bool) {
	request := want.Backups.Request
	return request, request.ID != "" && seen.Founding != nil && !slices.Contains(seen.Founding.Restores.Spent, request.ID)
}

// refuse is final: a request that lay in wait might destroy data at a moment that nobody chose.
func (s *situation) refuse(request member.Restore, why string) *Decision {
	step := SettleRestore{Token: s.seen.Founding.Token, ID: request.ID, Refusal: why}
	return act(step, ReasonRestoreFailed, "the request %s is refused, and nothing is changed: %s", request.ID, why)
}

func refusePaused(s *situation) *Decision {
	if request, pending := Pending(s.want, s.seen); pending && s.want.Paused {
		return s.refuse(request, "the cluster was paused, and what is written meanwhile must not be discarded unasked; resume it, and ask again")
	}
	return nil
}

// restore touches no member's data until the new epoch's is whole, checked and on a disk.
func restore(s *situation) *Decision {
	request, pending := Pending(s.want, s.seen)
	if !pending {
		return nil
	}
	start, err := Staging(s.seen, request)
	switch {
	case slices.ContainsFunc(s.holders(), func(seat Seat) bool { return seat.Report.Demoted != nil }) && !s.seen.Founding.IsStandby():
		return s.refuse(request, "the cluster was being demoted")
	case errors.Is(err, errNoAgent):
		return nil // Later rules may bring one back.
	case errors.Is(err, ErrJustLostLeader):
		return wait(ReasonRestoring, "%v", err)
	case err != nil:
		return s.refuse(request, err.Error())
	case s.progress().Adopting:
		return s.refuse(request, "the cluster is being adopted, and its old members cannot be stopped")
	}
	if sealing := s.seal(request); sealing != nil {
		return sealing
	}
	seat, busy := s.followTask(start, ReasonRestoring, "preparing the data of a new epoch; nothing is changed until that is checked")
	if busy != nil {
		return busy
	}
	staged := seat.Report.Staging.TaskResult
	if why := seat.Report.Staging.Error; why != "" {
		return s.refuse(request, why)
	} else if err := s.RoomFor(staged.Bytes, seat.Name); err != nil && s.Quorate() { // One voter is better than none.
		return s.refuse(request, err.Error())
	}
	for _, other := range s.kin() { // It must come after every epoch of this cluster that anyone has seen.
		staged.Epoch.Number = max(staged.Epoch.Number, other.Report.Epoch.Number+1)
	}
	step := SettleRestore{Token: s.seen.Founding.Token, ID: request.ID, AuthOff: s.want.AuthOff, FirstMember: seat.Name, Staged: &staged}
	return act(step, ReasonRestoring, "beginning a new epoch with the data on %s", seat.Name)
}

// Seal keeps clients away from members, or with no Request lets them back.
type Seal struct {
	Names []member.Name
	// Tokens are those of the members' data.
	Tokens  []member.Token
	Request string
}

func (s Seal) String() string {
	if s.Request == "" {
		return "let clients back to " + joinNames(s.Names, itself)
	}
	return "keep clients away from " + joinNames(s.Names, itself)
}

func (Seal) step() {}

func sealOf(seats []Seat, request string) Seal {
	step := Seal{Request: request}
	for _, seat := range seats {
		step.Names, step.Tokens = append(step.Names, seat.Name), append(step.Tokens, seat.Report.Token)
	}
	return step
}

// seal comes before a recovery compares the disks. Quorum may return at any moment, and a write that was
// acknowledged then would be lost with no dry run having named it.
func (s *situation) seal(request member.Restore) *Decision {
	open := filter(s.kin(), func(seat Seat) bool {
		return seat.Report.Running && !seat.Outlived && seat.has(member.Ancestry) && (seat.Report.Sealed != request.ID || seat.Report.SealLapses)
	})
	if !request.Recover || len(open) == 0 {
		return nil
	}
	return act(sealOf(open, request.ID), ReasonRestoring, "no member may acknowledge a write while the disks are compared")
}

func unseal(s *situation) *Decision {
	sealed := filter(s.Seats, func(seat Seat) bool { return seat.Report != nil && seat.Report.Sealed != "" && !seat.Outlived })
	if request, pending := Pending(s.want, s.seen); len(sealed) == 0 || pending && request.Recover {
		return nil
	}
	return act(sealOf(sealed, ""), ReasonRestoring, "no recovery is under way")
}
