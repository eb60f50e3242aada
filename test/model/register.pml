/* The hosts' register: of two changes that were acknowledged, one was made to a record that had the other. See
 * internal/hosts/register/doc.go. Two proposers each make one attempt, any message may be lost, and one keeper may
 * lose its disk at any time. The keepers do not change. */
#define N 3
#define MAJORITY 2

byte promised[N], accepted[N]; /* register.Copy */
byte record[N];                /* a bit for each change that it has */
bool reborn[N];                /* its Life is not the one that the record names */
byte chosen[2];

active [2] proctype proposer() {
	byte ballot = _pid + 1, keeper, answered, remembering, newest, base;
	/* Register.attempt asks for promises. */
	for (keeper : 0 .. N-1) {
		atomic {
			if
			:: promised[keeper] < ballot -> /* Copy.consider */
				promised[keeper] = ballot;
				answered++;
				remembering = remembering + !reborn[keeper];
				if /* Register.Learn */
				:: accepted[keeper] > newest -> newest = accepted[keeper]; base = record[keeper]
				:: else
				fi
			:: true
			fi
		}
	}
#ifdef LIVES_ARE_IGNORED
	remembering = answered;
#endif
end_short:
	remembering >= MAJORITY; /* answers.suffice. With one disk lost, a majority always remembers. */
	atomic { base = base | ballot; remembering = 0 }
	/* It then asks them to accept the changed record. */
	for (keeper : 0 .. N-1) {
		atomic {
			if
#ifdef PROMISES_ARE_BROKEN
			:: true ->
#else
			:: promised[keeper] <= ballot ->
#endif
				promised[keeper] = ballot; accepted[keeper] = ballot; record[keeper] = base;
				remembering = remembering + !reborn[keeper]
			:: true
			fi
		}
	}
end_unchosen:
	remembering >= MAJORITY;
	atomic { chosen[_pid] = base; assert(chosen[1 - _pid] == 0 || (chosen[0] | chosen[1]) == chosen[1]) }
}

/* OpenAcceptor draws a new Life where it finds no copy. */
active proctype wipe() {
	byte keeper;
	atomic {
		select (keeper : 0 .. 2);
		promised[keeper] = 0; accepted[keeper] = 0; record[keeper] = 0; reborn[keeper] = true
	}
}
