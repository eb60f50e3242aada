// Package plan decides what a cluster needs next. It has no clients, clocks, goroutines or randomness.
//
// A coordinator gives [Next] a [Spec], which is what is wanted, and an [Observation], which is what it has
// just seen. It gets a [Decision]: one [Step] to take, or a wait, or a stall that needs a person, or that
// the cluster is settled. It takes the step, observes again, and so on. The planner remembers nothing.
// Whatever progress cannot be read off the members is in the [Roster], which the platform stores.
//
// # Steps may come late, twice, or from two coordinators
//
// An observation is stale before it is complete, so the planner's checks are only the first of two. Every
// step names what it was planned on: a disk ID, a member ID, a run, the member list, a token. Whoever
// performs it refuses it if that has changed. A step that stops a member or changes the member list also
// takes a turn among the agents, which package quorum shows to be safe with no help from here.
//
// # Reading the rules
//
// next.go lists the rules in order, and says why each stands where it does. A rule looks at a [View],
// which pairs each [Home] with its entry in etcd's member list to make a [Seat]. Rules speak of seats in
// these words:
//
//	Healthy      a voter that follows a leader, is caught up, and is not leaving
//	unhealthy    anything else, a member that cannot be observed included
//	down         etcd is known not to run, so that a restart costs nothing
//	leaving      has or wants a turn, or its pod is being deleted
//	sick         an unhealthy voter, for more than an ordinary restart explains
//	sickForGood  sick for longer than an election or a crash takes
//	stuck        a learner that has had its time to catch up
//	damage       why its data must never be started again
//	failing      cannot run, for a cause that may lie in its template
//	badTemplate  failing, and a new home would fail in the same way
//	outdated     needs a restart to match the spec
//	rejectsSpec  badTemplate on the spec's own template
//	haltsRollout rejectsSpec, or a voter that is failing on the spec's template
//
// The files in testdata tell one story each, and are the quickest way to see what the rules do.
package plan
