// Package quorum holds the arithmetic that the planner and the lifecycle both decide by. It does no I/O.
//
// # Why turns are safe
//
// A member that is about to stop, or a leader that is about to change the member list, first takes a
// turn. There is no lock and no coordinator, since either could be down. Instead the member
//
//  1. announces: from now on its report says Turn: Announced;
//  2. then asks each peer for a fresh report;
//  3. goes on only if no peer has announced, and the healthy voters that it heard are a quorum without it.
//
// The announcement stays in its report until it has stopped or given up.
//
// Suppose that a and b both go on. Each announced before it read the other, so they cannot both have read
// first: say that b read a after a had announced. There are three things that b can have found.
//
//   - a still announces. Then b would have given up at step 3.
//   - a has stopped, and is not yet healthy again. Then b counted it as down.
//   - a does not answer, perhaps behind a partition. Then b counted it as down too.
//
// So b's quorum does not rest on a. The same holds for every earlier member, and so the last one to
// announce saw a quorum that none of them belongs to. Only a fault can take that away, which is why a
// member that waits for load balancers judges once more before it stops.
//
// A healthy voter is known to reach its leader, and no other member. So a leader also needs a successor that a
// quorum reaches, and judges a third time after the hand-off, counting only those that follow the successor.
//
// If each sees the other's announcement, both give up and try again. A member that has been told to exit
// says Turn: Wanted meanwhile, and those go in a fixed order, so that they do not collide for ever.
//
// A change of the member list takes a turn because it changes what a quorum is: a member must not stop on
// the strength of a voter that is being removed.
//
// Two cases go ahead with no quorum left. One or two voters cannot keep one through any restart, and so
// pause. And where nobody has had a leader for [LeaderlessLimit], there is none to lose.
package quorum
