// Package lifecycle is all that one member decides alone. It must work with no coordinator, so it holds
// turns, drains, the choice of a successor, isolation, slowness, a wedged etcd, epochs and who writes backups. It has
// no clock, goroutine or client: the agent and the simulator run the same code, and differ only in how
// they perform what it asks for.
//
// # Using it
//
// Make a [Member] with [New]. Give [Member.Step] the time and one [Event] after another, never two at once.
// Each step returns a [Ready]. Take its fields in order: put Stored on the way to the disk, set the Gate, and
// only then start the Calls. Each call's result comes back as the event [Returned], in any order. Send a
// [Tick] at Ready.Wake, and [Checked], [Looked] and [Measured] about once a second. Peers must be answered from
// [Member.Report] as of the latest step, since the safety of turns rests on that; see package quorum.
//
// # The state
//
// A member's state has four parts, from which its report is derived:
//
//   - [Stored] is on its disk, and is all that outlives the agent.
//   - [Intent] is whether the agent has been told to stop etcd, or to exit.
//   - [Phase] is how far etcd has come since it was started, and [StopMode] how it is being stopped.
//   - [Errand] is the one piece of work in hand, and [Stage] how far that is.
//
// Whatever starts or stops etcd, or holds the member's turn, is an errand. There is one at a time, so no
// two of them race. errands.go lists the stages of each, and stages.go says what happens in them. An update,
// for one, goes
//
//	Looking → Asking → Announced → SteppingBack → Confirming → HandingOff → Verifying → Stopping → Saving
//
// and can be given up, with nothing changed, at any stage before Stopping. It does not start etcd again.
// After every event, settle starts whichever errand is due, and with a grant and no etcd that is Start.
//
// Three things cannot wait for an errand, and stop etcd under it: a later epoch, a shutdown of the whole
// cluster, and a wedged etcd. The errand then finds no etcd, and skips the stages that need one.
//
// The files in testdata tell one story each.
package lifecycle
