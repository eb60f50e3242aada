/* Turns: members that stop with no lock leave a quorum. See internal/core/quorum/doc.go.
 * Any member may want to stop at any time, and any report may fail to come. There are no faults, since no
 * turn can foresee one. */
#define N 3
#define QUORUM 2

bool announced[N]; /* member.Report.Turn */
bool down[N];      /* !Report.Healthy() */
byte stopped;

active [N] proctype member() {
	byte peer, healthy;
	bool rival;
	do
	:: /* lifecycle: the stage Announced shows the turn, and only then asks. */
#ifndef ASKS_FIRST
		announced[_pid] = true;
#endif
		/* lifecycle.Ask reads each peer at a time of its own. */
		for (peer : 0 .. N-1) {
			atomic {
				if
				:: peer != _pid ->
					rival = rival || announced[peer]; /* quorum.Exclusive */
					healthy = healthy + !down[peer]   /* quorum.Count */
				:: true -> /* No answer counts as down. */
#ifdef SILENCE_IS_HEALTH
					healthy = healthy + (peer != _pid)
#else
					skip
#endif
				fi
			}
		}
		announced[_pid] = true;
		if
		:: !rival && healthy >= QUORUM -> /* quorum.MayLeave, and then the stage Stopping */
			atomic { down[_pid] = true; stopped++; assert(N - stopped >= QUORUM) }
			announced[_pid] = false; /* The errand ends before etcd is back. */
			atomic { down[_pid] = false; stopped-- }
		:: else -> announced[_pid] = false
		fi;
		atomic { rival = false; healthy = 0; peer = 0 }
	od
}
