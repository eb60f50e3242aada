package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"quorate.dev/quorate/internal/core/member"
)

// Demote stops members with no turn or, with Undo in its order, starts them again.
type Demote struct {
	Names []member.Name
	Order member.DemoteOrder
}

// RecordDemotion makes a standby of the cluster whose record has Token, unless the request is spent. Only from then
// on is there a demotion token, and only until then can the members be started again.
type RecordDemotion struct {
	Token    member.Token
	ID       string
	Handover member.DemotionToken
	Message  string
}

func (s Demote) String() string {
	if s.Order.Undo {
		return "undo the demotion of " + joinNames(s.Names, itself)
	}
	return "demote " + joinNames(s.Names, itself)
}
func (RecordDemotion) String() string { return "record the demotion" }
func (Demote) step()                  {}
func (RecordDemotion) step()          {}

// Edit drops the version, since a standby runs no etcd, and takes up its spec's with no stops on the way.
func (s RecordDemotion) Edit(r *Roster) {
	r.editRecord(s.Token, func(record *ClusterRecord) {
		if !slices.Contains(record.Restores.Spent, s.ID) && !record.IsStandby() {
			record.Restores = Restores{Spent: record.Restores.spend(s.ID).Spent, Last: RestoreOutcome{ID: s.ID, Message: s.Message}}
			record.Site, record.Progress.Version = Site{Standby: true, Demoted: true, Token: s.Handover}, ""
		}
	})
}

// holders are the seats that are seen to have the present epoch's data.
func (s *situation) holders() []Seat {
	return filter(s.Seats, func(seat Seat) bool { return seat.Report != nil && seat.Report.Token == s.seen.Founding.Token })
}

func demotedAt(request string) func(Seat) bool {
	return func(seat Seat) bool {
		return seat.Report != nil && seat.Report.Demoted != nil && seat.Report.Demoted.Request == request
	}
}

func namesOf(seats []Seat) (names []member.Name) {
	for _, seat := range seats {
		names = append(names, seat.Name)
	}
	return names
}

// undoDemotion starts members again only once the record has refused their request, so that no coordinator can yet
// complete it.
func undoDemotion(s *situation) *Decision {
	record := s.seen.Founding
	if record == nil || record.IsStandby() {
		return nil
	}
	pending, _ := PendingSwitchover(s.want, s.seen)
	for _, seat := range filter(s.holders(), func(seat Seat) bool { return seat.Report.Demoted != nil }) {
		switch id := seat.Report.Demoted.Request; {
		case slices.Contains(record.Restores.Spent, id):
			stopped := namesOf(filter(s.holders(), demotedAt(id)))
			order := member.DemoteOrder{Token: record.Token, Demotion: member.Demotion{Request: id}, Undo: true}
			return act(Demote{stopped, order}, ReasonDemoting, "the demotion is off, so %s start again", joinNames(stopped, itself))
		case id != pending.Request:
			return s.refuseSwitchover(id, "it was taken out of the spec")
		}
	}
	return nil
}

// demote loses nothing, because each member answers only what it has applied, and has that on its disk when it stops.
// The database that has come furthest then has it all.
func (s *situation) demote(request Switchover) *Decision {
	id, record := request.Request, s.seen.Founding
	if len(s.Fenced()) > 0 && !s.Quorate() {
		return s.demoteFenced(id)
	}
	stopped := filter(s.holders(), demotedAt(id))
	if len(stopped) == 0 {
		return s.beginDemotion(request)
	}
	demotion := stopped[0].Report.Demoted.Demotion
	rest := filter(s.Seats, func(seat Seat) bool {
		return (seat.Member() || seat.Report != nil && seat.Report.Running) && !demotedAt(id)(seat)
	})
	if seat, ok := first(rest, func(seat Seat) bool {
		return seat.Report == nil || seat.Report.Token != record.Token || seat.defragmenting()
	}); ok {
		return s.refuseSwitchover(id, "a member could not be stopped, so the others serve again: %s", seat.condition())
	} else if seat, ok := first(stopped, func(seat Seat) bool { return seat.Report.Demoted.Index == 0 }); ok {
		return s.refuseSwitchover(id, "%s may have answered requests that are not in its database, so the members serve again; try again once all are healthy", seat.Name)
	} else if len(s.Strangers) > 0 {
		return s.refuseSwitchover(id, "etcd has a member that Quorate does not run, so the others serve again")
	} else if len(rest) > 0 {
		return act(Demote{namesOf(rest), member.DemoteOrder{Token: record.Token, Demotion: demotion}}, ReasonDemoting, "stopping %s", joinNames(rest, seatName))
	}
	last := slices.MaxFunc(stopped, func(a, b Seat) int { return cmp.Compare(a.Report.Demoted.Index, b.Report.Demoted.Index) })
	state, busy := s.followSiteTask(last.Name, member.Task{Kind: member.TaskHandOver, Demotion: demotion}, id, ReasonDemoting, "storing the last changes, leases and users")
	if busy != nil {
		return busy
	} else if state.Error != "" {
		return s.refuseSwitchover(id, "the last changes could not be stored, so the members serve again: %s", state.Error)
	}
	message := fmt.Sprintf("demoted at revision %d; %s decides who goes on from there", state.Point.Revision, state.Source)
	return act(RecordDemotion{record.Token, id, state.Handover, withNotes(message, state.Notes)}, ReasonDemoting, "the stores have everything, and the cluster becomes a standby")
}

func withNotes(message string, notes []string) string {
	return strings.Join(append([]string{message}, notes...), "; ")
}

// beginDemotion finds out all that it can while the cluster still serves.
func (s *situation) beginDemotion(request Switchover) *Decision {
	id := request.Request
	// That may be this very demotion, seen before any member has finished.
	if seat, ok := first(s.Seats, func(seat Seat) bool { return seat.State() == member.Draining }); ok {
		return wait(ReasonDemoting, "waiting for %s to stop", seat.Name)
	}
	writer, ready, err := s.Demotion(s.seen.Founding, s.want.Runs, request.Store)
	if errors.Is(err, errBackupsStarting) {
		return wait(ReasonDemoting, "%v", err)
	} else if err != nil {
		return s.refuseSwitchover(id, "%v", err)
	}
	check := member.Task{Kind: member.TaskCheckDemotion, Demotion: member.Demotion{Request: id, Stores: ready}}
	state, busy := s.followSiteTask(writer, check, id, ReasonDemoting, "checking the stores")
	switch {
	case busy != nil:
		return busy
	case state.Error != "":
		return s.refuseSwitchover(id, "%s", state.Error)
	}
	if err := Decides(request.Store, state.TaskResult); err != nil {
		return s.refuseSwitchover(id, "%v", err)
	}
	order := member.DemoteOrder{Token: s.seen.Founding.Token, Demotion: member.Demotion{Request: id, Stores: state.Stores}}
	return act(Demote{namesOf(filter(s.Seats, Seat.Member)), order}, ReasonDemoting, "stopping every member")
}

// Decides fails if a store was named, and a check of the stores has passed it over.
func Decides(named member.StoreName, checked member.TaskResult) error {
	if named != "" && slices.Index(checked.Stores, named) != 0 {
		return errors.New(withNotes(fmt.Sprintf("the %s store cannot decide a switchover", named), checked.Notes))
	}
	return nil
}

var errBackupsStarting = errors.New("the stores have yet to get a snapshot, and the clients' CA and passwords")

// Demotion returns the member that is to check the stores, and those, or says why a cluster that serves cannot be demoted now.
func (v View) Demotion(record *ClusterRecord, runs member.Template, named member.StoreName) (member.Name, []member.StoreName, error) {
	if err := v.checkDemotion(record, runs); err != nil {
		return "", nil, err
	}
	writer, found := v.Writer()
	if !found {
		return "", nil, errBackupsStarting
	}
	stores, err := storesToHandOver(writer.Report.Stores(), named)
	return writer.Name, stores, err
}

func (v View) checkDemotion(record *ClusterRecord, runs member.Template) error {
	unfit := filter(v.Seats, func(seat Seat) bool { return seat.Member() && (!seat.Healthy() || seat.leaving()) })
	switch {
	case runs.Backup == nil || len(runs.Backup.Recipients) == 0:
		return errors.New("a switchover needs encrypted backups, since only those hold the clients' CA and passwords; set spec.backup.url and spec.backup.recipients")
	case record.Progress.Adopting || len(v.Strangers) > 0:
		return errors.New("etcd has members that Quorate cannot stop; finish the adoption, or remove them")
	case record.Progress.From != "":
		return errors.New("the cluster is between two versions of etcd; let that finish")
	case v.Leader == nil && len(unfit) == 0:
		return errors.New("the cluster has no leader; if it is gone for good, use `quorate promote` with no token on the standby")
	case len(unfit) > 0:
		return fmt.Errorf("every member must be healthy, so that none has a write that the others lack, and %s", conditions(unfit))
	case slices.ContainsFunc(v.Seats, func(seat Seat) bool { return seat.Member() && (!seat.has(member.Sites) || seat.Drift == NeedsRestart) }):
		return errors.New("some members have yet to be restarted onto the spec, or onto this release; let that finish")
	}
	return nil
}

// storesToHandOver lists the stores that are ready, the named one first.
func storesToHandOver(stores []*member.BackupReport, named member.StoreName) (ready []member.StoreName, _ error) {
	if slices.Index(member.StoreNames[:], named) >= len(stores) {
		return nil, errors.New("the cluster has no second store")
	}
	starting := false
	for i, b := range stores {
		switch name := member.StoreNames[i]; {
		case b.Problem.Reason != "" && name == named:
			return nil, fmt.Errorf("the %s store is failing: %s", name, b.Problem.Message)
		case b.Problem.Reason != "":
		case b.Snapshot.Revision == 0 || !b.HasCredentials:
			starting = true
		case name == named:
			ready = slices.Insert(ready, 0, name)
		default:
			ready = append(ready, name)
		}
	}
	if starting {
		return nil, errBackupsStarting
	} else if len(ready) == 0 {
		return nil, fmt.Errorf("the backups are failing: %s", stores[0].Problem.Message)
	}
	return ready, nil
}

// demoteFenced needs no member but one: a successor has begun, and nothing is handed over.
func (s *situation) demoteFenced(id string) *Decision {
	holders, token := s.holders(), s.seen.Founding.Token
	if rest := filter(holders, func(seat Seat) bool { return !demotedAt(id)(seat) }); len(rest) > 0 {
		return act(Demote{namesOf(rest), member.DemoteOrder{Token: token, Demotion: member.Demotion{Request: id}}}, ReasonDemoting, "stopping %s", joinNames(rest, seatName))
	} else if len(holders) == 0 {
		return s.refuseSwitchover(id, "no member that answers has the cluster's data")
	}
	last := slices.MaxFunc(holders, func(a, b Seat) int { return cmp.Compare(a.Report.DataRevision, b.Report.DataRevision) })
	state, busy := s.followSiteTask(last.Name, member.Task{Kind: member.TaskKeepUnsent}, id, ReasonDemoting, "storing the writes that the successor never got")
	if busy != nil {
		return busy
	}
	message := "a successor had taken the cluster's place"
	if state.Error != "" {
		message += fmt.Sprintf("; its last writes are only on the disk of %s, since %s", last.Name, state.Error)
	}
	return act(RecordDemotion{Token: token, ID: id, Message: withNotes(message, state.Notes)}, ReasonDemoting, "the cluster becomes a standby of its successor")
}

// followSiteTask returns how a request's task has ended on a member. Until then it returns what to do about that.
func (s *situation) followSiteTask(name member.Name, task member.Task, request string, reason Reason, doing string) (member.TaskState, *Decision) {
	task = s.siteTask(task, fmt.Sprint(request, name, task.Demotion.Stores))
	seat, busy := s.followTask(RunTask{name, task}, reason, doing)
	if busy != nil {
		return member.TaskState{}, busy
	}
	return *seat.Report.Staging, nil
}

func (s *situation) siteTask(task member.Task, distinction string) member.Task {
	task.Token, task.Epoch, task.Restore.ID = s.seen.Founding.Token, s.seen.Founding.Epoch, distinction
	task = named(task)
	task.Restore.ID = ""
	return task
}
