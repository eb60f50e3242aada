package lifecycle

import (
	"errors"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// Errand is a piece of work of which a member does one at a time.
type Errand string

// The errands. Those of the first group are the member's own idea, and the rest follow orders.
const (
	Idle Errand = ""

	Start    Errand = "Start"    // start etcd
	Leave    Errand = "Leave"    // stop in turn, after SIGTERM
	LastCall Errand = "LastCall" // stop with no turn, since SIGKILL is about to come
	Abandon  Errand = "Abandon"  // stop an etcd whose disk was wiped under it, and start a new life of the disk
	Reclaim  Errand = "Reclaim"  // take up data that had vanished and is back, or set it aside
	Shrink   Errand = "Shrink"   // defragment, once Withdraw has moved the clients away
	StepDown Errand = "StepDown" // stop leading, since it is slow or a snapshot of its hangs
	Shed     Errand = "Shed"     // move the clients away, since it is slow

	Accept    Errand = "Accept"    // store a grant
	NewEpoch  Errand = "NewEpoch"  // replace the data with that of a restore or a recovery
	Vacate    Errand = "Vacate"    // set a removed member's data aside
	Update    Errand = "Update"    // stop in turn, and change the template
	Drain     Errand = "Drain"     // move the clients away, and keep the gate closed
	Retire    Errand = "Retire"    // move the clients away, and vote until removed
	Withdraw  Errand = "Withdraw"  // move the clients away, and make Shrink due
	Condemn   Errand = "Condemn"   // stop in turn, and never start this data again
	Resume    Errand = "Resume"    // end a drain
	Lift      Errand = "Lift"      // serve data again that was fenced
	Wake      Errand = "Wake"      // end a shutdown
	Yield     Errand = "Yield"     // hand leadership to a given member
	Change    Errand = "Change"    // change the member list, under a turn
	Reconnect Errand = "Reconnect" // stop in turn, since etcd goes on refusing a Change
	Demote    Errand = "Demote"    // stop with no turn, and with every answered request in the database
	Reinstate Errand = "Reinstate" // undo that
	Follow    Errand = "Follow"    // become part of a standby, or cease to be
	Govern    Errand = "Govern"    // change users, alarms or the data's version
)

// A route is how an errand goes.
type route struct {
	stages []Stage
	// may is the verdict on its turn, and stop how it stops etcd.
	may  verdict
	stop StopMode
}

// A verdict says why a turn must not go on, given the member and the peers that answered.
type verdict func(self *member.Report, peers []*member.Report) error

// leaving is the way to any planned stop, and then the stages given.
func leaving(then ...Stage) []Stage {
	return append([]Stage{Asking, Announced, SteppingBack, Confirming, HandingOff, Verifying}, then...)
}

var routes = map[Errand]route{
	Start: {stages: []Stage{Looking, Consulting, Inquiring, Launching}},
	Leave: {leaving(Stopping), quorum.MayExit, Gracefully},
	// These two take no turn: one has no time, and the other's vote is worth nothing. Their clients still get
	// to move in good order.
	LastCall: {stages: []Stage{Consulting, HandingOff, Stopping}, stop: Gracefully},
	Abandon:  {stages: []Stage{Consulting, HandingOff, Stopping, SettingAside}, stop: Gracefully},
	Reclaim:  {stages: []Stage{Consulting, SettingAside, Saving}},
	// A member that defragments applies nothing, so it takes a turn although it does not stop.
	Shrink: {stages: []Stage{Asking, Announced, HandingOff, Verifying, Compacting, Defragmenting, Saving}, may: quorum.MayLeave},
	// These two never wait for the disk, which may be what is slow.
	StepDown: {stages: []Stage{Consulting, HandingOff}},
	Shed:     {leaving(Closing, Stopping), quorum.MayDrain, Gracefully},

	Accept:   {stages: []Stage{Looking, Saving}},
	NewEpoch: {stages: []Stage{Looking, Stopping, SettingAside, Saving}, stop: AtOnce},
	Vacate:   {stages: []Stage{Consulting, Stopping, SettingAside, Saving}, stop: AtOnce},
	Update:   {append([]Stage{Looking}, leaving(Stopping, Saving)...), quorum.MayLeave, Gracefully},
	// Only a stopping etcd sends GOAWAY, so a member that has clients restarts behind its closed gate.
	Drain:    {leaving(Closing, Stopping, Saving), quorum.MayDrain, Gracefully},
	Retire:   {leaving(Closing, Stopping, Lingering, Saving), quorum.MayDrain, UntilRemoved},
	Withdraw: {leaving(Closing, Stopping, Saving), quorum.MayWithdraw, Gracefully},
	// The mark comes first, so that a crash during the stop does not bring the wrong data back.
	Condemn: {leaving(Saving, Stopping), quorum.MayLeave, Gracefully},
	Resume:  {stages: []Stage{Saving}},
	Lift:    {stages: []Stage{Saving}},
	Wake:    {stages: []Stage{Saving}},
	Yield:   {stages: []Stage{Consulting, HandingOff, Verifying}},
	Change:  {stages: []Stage{Asking, Announced, EndingDowngrade, Commanding}},
	// It cannot wait until every voter is healthy: the change that etcd refuses may be what replaces one.
	Reconnect: {leaving(Stopping), quorum.MayLeave, Gracefully},
	Govern:    {stages: []Stage{Consulting, Commanding}},
	// Every moment that etcd runs on without its clients brings their leases nearer to expiry, so it is killed.
	Demote:    {stages: []Stage{Settling, Stopping, Saving}, stop: Kill},
	Reinstate: {stages: []Stage{Saving}},
	Follow:    {stages: []Stage{Saving}},
}

// errand is an Errand in progress.
type errand struct {
	kind Errand
	// route holds the stages that are still to come.
	route
	stage Stage
	// request has a zero ticket once it has been answered, or if the errand is the member's own.
	request
	// The stage ends when call returns, or at until.
	call  CallID
	until time.Time
	// announced is set from when the member announces its turn, and leaving from when it is unready.
	announced, leaving bool
	// peers are the reports of its latest survey, and leader is the member whose etcd it acts on.
	peers  []*member.Report
	leader member.ID
	// successor is whom it has asked to lead.
	successor *member.Report
	// launching is the etcd that Start has asked for.
	launching *process
	// shrunk is what Shrink has done so far.
	shrunk member.Defragmentation
	// settled is as member.Demoted.Index.
	settled uint64
}

// Doing returns the errand in hand and its stage.
func (m *Member) Doing() (Errand, Stage) {
	if m.errand == nil {
		return Idle, ""
	}
	return m.errand.kind, m.errand.stage
}

func (m *Member) leaving() bool { return m.errand != nil && m.errand.leaving }

func (m *Member) begin(kind Errand, order request) {
	m.errand = &errand{kind: kind, route: routes[kind], request: order, leader: m.stored.ID}
	m.prepare(m.errand)
	m.proceed(nil)
}

// prepare adapts an errand to the state that it begins in.
func (m *Member) prepare(e *errand) {
	switch e.kind {
	case LastCall:
		e.leaving = true
		m.warn("the grace period is ending, so etcd stops with no turn")
	case Abandon:
		e.leaving = true
		m.warn("the data directory was wiped; this member can return only under a new ID")
	case StepDown:
		m.prepareToStepDown()
	case Reconnect:
		m.warn("etcd takes a healthy peer for disconnected, and is restarted in its turn")
	case Shrink:
		if m.now.After(m.stored.Defragment.Until) {
			m.failShrink(errors.New("it got no turn"))
		}
	case Update:
		if m.condition().healthy() { // A sick member need not wait for the others that are sick.
			e.may = quorum.MayUpdate
		}
	case Drain, Retire:
		if m.gate != GateOpen {
			e.skipTo(Saving)
		}
	case Withdraw:
		if len(m.stored.Members.Voters()) == 1 { // Its clients have nowhere to go, and wait.
			e.skipTo(Saving)
		}
	default:
	}
}

func (e *errand) skipTo(stage Stage) { e.stages = e.stages[slices.Index(e.stages, stage):] }

// proceed ends the stage in hand. With no error, it enters the next stages until one has to wait.
func (m *Member) proceed(err error) {
	e := m.errand
	if err == errStay { //nolint:errorlint // It is never wrapped.
		return
	}
	for err == nil && len(e.stages) > 0 {
		e.stage, e.stages, e.call, e.until = e.stages[0], e.stages[1:], 0, time.Time{}
		if err = m.enterStage(e); err == nil && (e.call != 0 || !e.until.IsZero() || e.stage == Stopping && m.etcd != nil) {
			return
		}
	}
	m.finish(e, err)
}

// errStay is the result of a stage that is not over yet.
var errStay = errors.New("the stage goes on")

func (m *Member) finish(e *errand, err error) {
	switch {
	case err == nil:
	case e.kind == Shrink && e.stage != Asking && e.stage != Announced && e.stage != Saving:
		m.failShrink(err)
		m.proceed(nil)
		return
	case e.kind == Leave:
		m.noTurn, m.retryAt = err, m.now.Add(turnRetry)
	case e.kind == Shrink, e.kind == Abandon, e.kind == Reclaim:
		m.retryAt = m.now.Add(turnRetry)
	case e.kind == Shed:
		m.retryAt = m.now.Add(shedRetry)
	}
	if err != nil && e.leaving {
		m.warn("%s is given up: %v", e.kind, err)
	}
	m.answer(&e.Ticket, err)
	m.errand, m.ready.Check = nil, m.ready.Check || err == nil
	if order, changes := e.Order.(member.MembershipOrder); changes && !order.ForOld && errors.Is(err, ErrPeersTooNew) && m.refusals.persist(m.now) {
		m.begin(Reconnect, request{}) // If it gets no turn, the refusals go on and bring it back here.
	}
}

// expireErrand ends a stage that waits for the clock, and any errand that would outlast the grace period.
func (m *Member) expireErrand() {
	switch e := m.errand; {
	case e == nil:
	case m.intent == Exiting && !m.now.Before(m.lastCall) && m.etcd != nil && m.etcd.stop == NotStopping && e.kind != LastCall:
		m.answer(&e.Ticket, refuse("%s is exiting", m.config.Name))
		m.errand = nil
	case !e.until.IsZero() && !m.now.Before(e.until):
		m.proceed(m.leaveStage(Result{}))
	}
}

const (
	// refusalLimit is well past the five seconds that etcd wants its members connected before it changes
	// the member list. A coordinator asks again within refusalGap.
	refusalLimit = 20 * time.Second
	refusalGap   = 10 * time.Second
)

// refusals times how long etcd has gone on calling its peers disconnected. It marks a peer inactive at any
// failed send, even one that fails after the peer has reconnected, and only a new connection clears the mark.
type refusals struct{ first, last time.Time }

// persist notes one more, and reports whether they have lasted too long. It then starts over.
func (r *refusals) persist(now time.Time) bool {
	if now.Sub(r.last) > refusalGap {
		r.first = now
	}
	if r.last = now; now.Sub(r.first) < refusalLimit {
		return false
	}
	*r = refusals{}
	return true
}
