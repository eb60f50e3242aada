package register

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/sys/durable"
)

func TestAKeepersLifeLastsAsLongAsItsCopy(t *testing.T) {
	path, ours := RecordPath(t.TempDir()), &Record{Identity: "ours"}
	open := func(seed *Record) *Acceptor {
		k, err := OpenAcceptor(path, seed, func(Copy) {})
		if err != nil {
			t.Fatal(err)
		}
		return k
	}
	store := func() Life {
		answer, err := open(ours).consider(proposal{Ballot: 7, Record: ours})
		if err != nil || !answer.Granted {
			t.Fatalf("got %+v, %v", answer, err)
		}
		return answer.Life
	}
	life := store()
	if held := open(ours).Copy(); held.Life != life || held.Accepted != 7 {
		t.Errorf("after a restart: %+v", held)
	}
	if _, err := open(ours).consider(proposal{Ballot: 8, Record: &Record{Identity: "theirs"}}); err == nil {
		t.Error("it accepted another cluster's record")
	}

	if err := os.WriteFile(path, []byte(`{"format": 1, "li`), 0o600); err != nil {
		t.Fatal(err)
	}
	if store() == life {
		t.Error("its life outlasted a damaged copy")
	}

	held := open(&Record{Identity: "theirs"}).Copy()
	if kept, _ := filepath.Glob(path + ".foreign-*"); held.Record != nil || len(kept) != 1 {
		t.Errorf("on another cluster's machine it holds %+v, and set aside %v", held, kept)
	}

	if err := os.WriteFile(path, []byte(`{"format": 99}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := OpenAcceptor(path, ours, func(Copy) {}); !errors.Is(err, durable.ErrNewerFormat) {
		t.Errorf("a later format gave %v", err)
	}
}

// Random histories seldom line these up: a keeper stores a change, loses its disk, and is then sent an
// older proposal that was under way all along.
func TestAWipedKeeperDoesNotCountUntilItIsLetIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Minute)
		n := newFakeNetwork(1, 3)
		n.calm = true
		a, b, c := n.machines[0], n.machines[1], n.machines[2]
		first := Copy{Record: &Record{Roster: plan.Roster{Homes: []plan.Entry{{Address: a}, {Address: b}, {Address: c}}}}}
		first.Record.Begin()
		without := func(absent member.Address) *Register {
			r := n.register("", first)
			r.propose = func(_ context.Context, to member.Address, p proposal) (vote, error) {
				if to == absent {
					return vote{}, errors.New("cut off")
				}
				return n.deliver(to, p), nil
			}
			return r
		}
		update := func(r *Register, word string) (string, error) {
			record, err := r.Update(t.Context(), appendWord(word))
			return string(record.Document), err
		}
		if _, err := update(without(member.Address{}), "<1>"); err != nil {
			t.Fatal(err)
		}
		old := n.copies[a]
		if _, err := update(without(a), "<2>"); err != nil {
			t.Fatal(err)
		}
		n.copies[b] = Copy{Life: "reborn"}
		n.deliver(b, proposal{Ballot: old.Accepted, Record: old.Record})
		if got, err := update(without(c), "<3>"); !errors.Is(err, ErrNoMajority) {
			t.Fatalf("without the only holder of <2>: %s, %v", got, err)
		}
		if _, err := update(without(b), "<4>"); err != nil {
			t.Fatal(err)
		}
		if _, err := update(without(member.Address{}), "<5>"); err != nil {
			t.Fatal(err)
		}
		if got, err := update(without(c), "<6>"); got != "<1><2><4><5><6>" {
			t.Errorf("once it is let in: %s, %v", got, err)
		}
	})
}
