/* Epochs: a primary of two members is demoted, called off, or failed over, and either of two sites may go on from it.
 * One store decides. A switchover loses no write, at most one site succeeds the epoch, and a member that can read
 * its fence never starts. Coordinators act on what they saw earlier, and a member's agent may restart at any time. */
#define WRITES 2

mtype = { pending, refused, recorded };
mtype request = pending; /* plan.ClusterRecord: Restores.Spent, and Site.Token */
bool runs[2] = true;     /* etcd runs, behind an open gate */
bool demoted[2];         /* lifecycle.Stored.Demoted */
byte database[2];        /* the last write in the member's file */
byte acknowledged;
byte token;              /* member.Handover.Revision */
byte claim;              /* archive.Claim.Site, or 0 */
bool fenced;             /* archive.Fence */
byte successors;
bool seamless;           /* a site has gone on with the token */

active [2] proctype member() {
end:
	do
	:: atomic { /* A write takes a quorum, and is answered by a member that has applied it. */
		runs[0] && runs[1] && acknowledged < WRITES ->
		acknowledged++;
		database[_pid] = acknowledged;
		assert(!seamless)
	}
	:: atomic { runs[_pid] -> runs[_pid] = false } /* a crash, or recorder.watchFence */
	:: atomic { /* lifecycle: mayRun, and the stage Inquiring */
#ifdef NO_INQUIRY
		!runs[_pid] && !demoted[_pid] ->
#else
		!runs[_pid] && !demoted[_pid] && !fenced ->
#endif
		runs[_pid] = true;
		assert(!fenced)
	}
	:: atomic { runs[_pid] -> runs[_pid] = false; demoted[_pid] = true } /* the errand Demote, however late its order */
	od
}

/* plan.demote */
active proctype demoter() {
	byte last;
end:
	demoted[0] && demoted[1];
	last = (database[0] > database[1] -> database[0] : database[1]); /* TaskHandOver */
	atomic { /* RecordDemotion.Edit */
		if
		:: request == pending -> request = recorded; token = last
		:: else
		fi
	}
}

/* plan.undoDemotion, in a second coordinator that has seen the request withdrawn */
active proctype undoer() {
#ifndef UNDO_BEFORE_REFUSAL
end:
	atomic { request == pending -> request = refused } /* SettleRestore.Edit */
#endif
	demoted[0] = false; /* the errand Reinstate */
	demoted[1] = false
}

/* follower.claim, at the standby and at the demoted site */
active [2] proctype site() {
	bool switchover;
end:
	if
	:: request == recorded -> switchover = true
	:: true /* a failover */
	fi;
end_lost:
	claim == 0; /* Claims.Allow */
end_beaten:
#ifdef CLAIMS_OVERWRITE
	claim = _pid;
#else
	atomic { claim == 0 -> claim = _pid } /* store.Create */
#endif
	fenced = fenced || !switchover;
	atomic { /* RecordPromotion.Edit */
		successors++;
		seamless = switchover;
		assert(successors == 1 && (!switchover || token == acknowledged))
	}
}
