package lifecycle

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// Member is the state of one member. It is not safe for concurrent use.
type Member struct {
	config member.Config
	// now is the time of the step in progress, and ready what that step has asked for so far.
	now   time.Time
	ready Ready
	// life starts every ID that the member makes up, and serial ends it.
	life   string
	serial uint64

	stored Stored
	intent Intent
	// etcd is nil while none runs, and errand while the member is idle.
	etcd   *process
	errand *errand
	gate   Gate

	// run changes whenever a restart that was planned on the member would no longer make sense.
	run member.RunID
	// status is the last that etcd gave, in this run or an earlier one.
	status Status
	// trouble is why etcd last ended unasked, until it runs again. failures counts such ends since the
	// member was last steadily healthy.
	trouble  *Exit
	failures int
	// No start is tried before startAt, and no other errand of the member's own before retryAt.
	startAt, retryAt time.Time
	// lastCall is when an Exiting member stops with no turn, and noTurn why it has had none.
	lastCall time.Time
	noTurn   error

	// queued orders wait for the errand in hand, and halting ones for etcd to end.
	queued  []queued
	halting []Ticket
	surveys map[CallID]*survey
	// steered is the latest order about a downgrade.
	steered steering

	disk      diskWatch
	old       SawOld
	workers   member.BackupNotes
	writing   writing
	seal      seal
	inquiry   inquiry
	comparing comparing
	refusals  refusals
	speed     speed
	stranded  stranded
	clocks    clocks
	digests   digestCache
}

// Intent is what the agent as a whole has been told.
type Intent string

// The intents.
const (
	// Running keeps etcd running, if Stored allows. A ShutdownOrder leads to Halted, and SIGTERM to Exiting.
	Running Intent = "Running"
	// Halted keeps etcd stopped. A WakeOrder leads back to Running, and SIGTERM to Ending.
	Halted Intent = "Halted"
	// Exiting serves until it gets a turn to stop, or its grace period is nearly over. It leads to Ending,
	// at once if a ShutdownOrder comes.
	Exiting Intent = "Exiting"
	// Ending stops etcd with no turn, and then the agent exits. SIGINT leads here from any intent.
	Ending Intent = "Ending"
)

const (
	// lastCall is how long before its grace period ends a member stops with no turn.
	lastCall  = 10 * time.Second
	turnRetry = 100 * time.Millisecond
	// A slow member may go without a turn for as long as another is down.
	shedRetry = 500 * time.Millisecond
)

// New returns the member of an agent that has just started. Life must be random. Its first event is a Tick.
func New(config member.Config, stored Stored, life string, now time.Time) *Member {
	m := &Member{config: config, stored: stored, life: life, intent: Running, gate: GateClosed, surveys: map[CallID]*survey{}}
	m.run, m.clocks.leaderSince, m.disk.HasWAL = newID[member.RunID](m), now, stored.Spent
	return m
}

// Step takes in one event, and returns what is to be done about it.
func (m *Member) Step(now time.Time, event Event) Ready {
	m.now, m.ready = now, Ready{}
	switch event := event.(type) {
	case Tick:
	case Ordered:
		m.ordered(event)
	case Terminated:
		m.terminated()
	case Interrupted:
		m.intent = Ending
	case Returned:
		m.returned(event.Call, event.Result)
	case Checked:
		m.checked(event)
	case AnsweredLate:
		m.answeredLate(event)
	case Measured:
		m.paced(event)
	case Looked:
		m.looked(event)
	case Heard:
		m.heard(event.Peers)
	case SawOld:
		if !event.At.Before(m.old.At) {
			m.old = event
		}
	case Hashed:
		if m.runs(event.Run) {
			m.etcd.hash = event.Hash
		}
	case WorkersChanged:
		m.workersChanged(event.BackupNotes)
	case GateFailed:
		m.gateFailed(event.Err)
	}
	m.settle()
	return m.ready
}

func (m *Member) terminated() {
	switch m.intent {
	case Running:
		m.intent, m.lastCall = Exiting, m.now.Add(m.GracePeriod()-lastCall)
	case Halted:
		m.intent = Ending
	case Exiting, Ending:
	}
}

// returned drops the result of a call that nothing waits for any more.
func (m *Member) returned(call CallID, result Result) {
	switch {
	case m.surveysFurther(call, &result):
	case m.errand != nil && call == m.errand.call:
		m.proceed(m.leaveStage(result))
	case call == m.inquiry.call:
		m.endedBy(result.EndedBy)
	case call == m.speed.survey:
		m.weigh(result.Peers)
	case call == m.comparing.call:
		m.compared(result.Peers)
	case m.etcd != nil && call == m.etcd.isolation:
		m.cutIfBetterElsewhere(result.Peers)
	case m.etcd != nil && call == m.etcd.exit:
		m.exited(result)
	}
}

// settle does what follows from the state, whichever event has led to it.
func (m *Member) settle() {
	m.haltIfBarred()
	m.expireErrand()
	m.obeyQueued()
	if m.errand == nil {
		if due := m.dueErrand(); due != Idle {
			m.begin(due, request{})
		}
	}
	m.openGateIfFit()
	m.keepClocks()
	m.watchWriter()
	m.ready.Exit = m.intent == Ending && m.down()
	m.ready.Wake = m.nextDeadline()
}

// dueErrand is what an idle member does with no order, most urgent first.
func (m *Member) dueErrand() Errand {
	if m.intent == Exiting && m.etcd == nil {
		m.intent = Ending
	}
	switch due := m.stored.Defragment; {
	case m.intent == Ending:
	case m.intent == Exiting && !m.now.Before(m.lastCall):
		return LastCall
	case m.shouldStepDown():
		return StepDown
	case m.now.Before(m.retryAt):
	case m.disk.confirmed() && m.wiped():
		return Abandon
	case m.putBack():
		return Reclaim
	case m.intent == Exiting:
		return Leave
	case due != nil && (m.now.After(due.Until) || m.condition().healthy()):
		return Shrink
	case m.gate == GateOpen && m.sheds():
		return Shed
	case m.etcd == nil && m.mayRun() && !m.now.Before(m.startAt):
		return Start
	}
	return Idle
}

func (m *Member) nextDeadline() (next time.Time) {
	deadlines := []time.Time{m.startAt, m.retryAt, m.lastCall, m.seal.until}
	if m.errand != nil {
		deadlines = append(deadlines, m.errand.until)
	}
	if len(m.queued) > 0 {
		deadlines = append(deadlines, m.queued[0].until)
	}
	for _, deadline := range deadlines {
		if deadline.After(m.now) && (next.IsZero() || deadline.Before(next)) {
			next = deadline
		}
	}
	return next
}

func (m *Member) call(work Work) CallID {
	m.serial++
	m.ready.Calls = append(m.ready.Calls, Call{CallID(m.serial), work})
	return CallID(m.serial)
}

func (m *Member) store(change func(*Stored)) {
	if change(&m.stored); m.stored.standsBy() {
		m.stored.Format = StandbyFormat
	} else {
		m.stored.Format = Format
	}
	m.ready.Stored = new(m.stored)
}

func (m *Member) note(format string, args ...any) {
	m.ready.Log = append(m.ready.Log, Line{Text: fmt.Sprintf(format, args...)})
}

func (m *Member) warn(format string, args ...any) {
	m.ready.Log = append(m.ready.Log, Line{Trouble: true, Text: fmt.Sprintf(format, args...)})
}

func newID[T ~string](m *Member) T {
	m.serial++
	return T(m.life + strconv.FormatUint(m.serial, 36))
}

// onHosts reports whether templates come with orders. A pod's is fixed for the agent's lifetime.
func (m *Member) onHosts() bool { return m.config.Template == nil }

// template is what the next start of etcd runs. It is nil on a host with an empty disk.
func (m *Member) template() *member.Template { return cmp.Or(m.config.Template, m.stored.Template) }

// inForce is the template that etcd runs, or would. It is empty on a host with an empty disk.
func (m *Member) inForce() *member.Template {
	if m.etcd != nil {
		return m.etcd.template
	}
	return cmp.Or(m.template(), &member.Template{})
}

// GracePeriod is how long the member may take to exit, if it is told to now.
func (m *Member) GracePeriod() time.Duration { return m.inForce().GracePeriod() }

// Intent is what the agent has been told.
func (m *Member) Intent() Intent { return m.intent }
