// Package register keeps the [Record] of a cluster on hosts: its spec, its roster and its CAs.
//
// The record says whether etcd may be founded, and how to bring it back, so it cannot live in etcd.
// The agents keep it among themselves instead, as one value that is replicated by CASPaxos
// (Rystsov, 2018). There is no log and no leader. The promise is that of a compare-and-swap: of any two
// changes that were acknowledged, one was applied to a record that already had the other.
//
// # Using it
//
// Each agent runs an [Acceptor], which stores one [Copy]. Whoever changes the record, be it a
// coordinator or the command line, makes a [Register] from any copy, however old, and calls
// [Register.Update] with a function. That function may run more than once. An error does not mean that
// nothing was stored: look before concluding so.
//
// Reading needs no majority, but then a copy may be one that only a minority holds, and that will be
// overwritten. That is good enough to show. To act on it, ask [Register.Chosen] first.
//
// # One change
//
// The agents that count are the record's [Keepers]. A proposer picks a [Ballot] above all that it has
// seen, and goes round twice:
//
//  1. It asks for promises. An acceptor that has promised nothing as high stores the ballot, will accept
//     no lower one from then on, and answers with its copy.
//  2. With promises from a majority, it takes the copy that has the highest ballot, applies the change,
//     and asks everyone to accept the result. Once a majority have stored that, it is chosen.
//
// Suppose that a record is chosen at ballot 5, and that ballot 6 later reaches the second round. The
// majority that accepted 5 and the majority that promised 6 share a keeper. It accepted first, since
// after its promise it would have refused. So its answer carried record 5, and 6 builds on that. By
// induction so does every higher ballot. No two proposers reach the second round with the same ballot,
// because an acceptor promises each ballot only once.
//
// # A race
//
// The keepers are a, b and c. A person pauses the cluster while the coordinator retires a member.
//
//	the command line                    the coordinator
//	a and b promise 5
//	a accepts "paused" at 5
//	                                    b and c promise 6; neither has seen "paused"
//	b and c refuse 5
//	                                    b and c accept "retiring" at 6: chosen
//	a and b promise 7; a answers with
//	"paused" at 5, b with "retiring" at 6
//	6 is higher: it pauses that record
//	a and b accept both at 7: chosen
//
// The pause at 5 was never acknowledged, so it could be dropped. Had a promised 6 in place of c, the
// coordinator would have built on it, and the command line would have found its own work at 7. That is
// why a change must be safe to repeat.
//
// # Lives
//
// The argument needs the shared keeper to remember, and hosts lose their disks. Say that a and b chose
// record 6, and that b is then wiped. b and c are a majority that knows nothing of 6, and would fork
// the record from 5.
//
// So an acceptor that starts with no copy draws a new [Life], and a [Keeper] is an address in one life.
// The wiped b answers, but does not count until a change has named its new life, and that change needs
// a majority that do remember: a and c. Where no majority remembers, every keeper must answer, so that
// the newest copy that is left is found. A new cluster, whose lives are not yet known, begins that way.
//
// # Changing the keepers
//
// The keepers follow etcd's voters. A majority of a, b and c need not meet one of c, d and e, so the set
// never changes in one step. As in raft's joint consensus, a first record names both Keepers and
// FormerKeepers, and whatever is built on it needs a majority of each. Only once that is chosen does a
// second record drop FormerKeepers. A new life is such a change too, and there is one at a time.
//
// A proposer with an old copy asks the old keepers. Any majority of them has one that holds the joint
// record or a later one. The proposer learns it, finds that its promises do not cover the keepers named
// there, and starts again with those.
//
// # What Seize gives up
//
// With a majority gone for good, nothing above can finish. [Register.Seize] skips the promises: it takes
// the newest copy among the agents that answer, makes them the only keepers, and stores that at a ballot
// too high for the others to reach. Changes that only the missing agents held are lost, acknowledged or
// not. If those agents are in fact alive, there are two records until the sides meet, and the seized one
// then overwrites the other. So only a person's `quorate recover` calls it.
//
// # Other releases
//
// A proposer rewrites the whole record, and so would drop a field that its release does not know.
// format.go says how that is prevented, and noticed where it cannot be. It rests on refusals, and an
// acceptor may always refuse: to the protocol that is a lost message.
package register
