package catalog

import (
	"errors"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

// epochOf shelves the epoch that a token begins.
func (c *Catalog) epochOf(token member.Token, epoch member.Epoch, objects ...archive.Object) archive.Self {
	self := archive.SelfOf(token, epoch)
	c.with(self.History, objects...).Origin = self.Origin
	return self
}

func (c *Catalog) branch(of archive.Self, number int64, descent member.Descent, objects ...archive.Object) *Shelf {
	shelf := c.with(of.Branch(number), objects...)
	shelf.Origin = archive.Origin{Origin: member.Origin{Descent: descent, Parent: of.Branch(number - 1).ID}, Branch: number}
	return shelf
}

func from(descent member.Descent, parent archive.Self, left int64) member.Token {
	return member.Random[member.Token]().From(member.Origin{Descent: descent, Parent: parent.ID, Left: left})
}

func (c Catalog) finds(t *testing.T, self archive.Self, point member.Point, history archive.History, revision int64) {
	t.Helper()
	if target, err := c.Line(self, point).Locate(point); revision == 0 && err == nil {
		t.Errorf("%+v is found in %s", point, target.History)
	} else if revision != 0 && (err != nil || target.History != history || target.Revision != revision) {
		t.Errorf("%+v: got %+v, %v; want revision %d of %s", point, target, err, revision, history)
	}
}

var briefly = member.Backup{KeepFor: time.Second}

func TestACopyAndItsSourceKeepToTheirOwnLines(t *testing.T) {
	var c Catalog
	source := c.epochOf("source", member.Epoch{}, snapshot(1), piece(2, 20))
	drill := c.epochOf(from(member.Copy, source, 10), member.Epoch{})
	c.finds(t, drill, member.Point{}, source.History, 10)
	c.with(drill.History, snapshot(100), piece(101, 110)).Head.Began = time.Unix(100, 0)

	c.finds(t, source, member.Point{}, source.History, 20)
	c.finds(t, source, member.Point{Revision: 105}, archive.History{}, 0)
	c.finds(t, source, member.Point{Time: time.Unix(200, 0)}, source.History, 20)
	c.finds(t, drill, member.Point{Revision: 10}, source.History, 10)
	c.finds(t, drill, member.Point{Revision: 11}, archive.History{}, 0)
	c.finds(t, drill, member.Point{Time: time.Unix(50, 0)}, source.History, 10)
	if keys := c.Expired(drill, briefly, time.Unix(1000, 0)); len(keys) > 0 {
		t.Errorf("the copy deletes %v", keys)
	}
	if ended := c.Ended(drill); len(ended) > 0 || len(c.Forks(drill)) > 0 || len(c.Forks(source)) != 1 {
		t.Errorf("the copy ends %v; it sees the forks %s, and its source %s", ended, c.Forks(drill), c.Forks(source))
	}

	// The copy may have become the real cluster, unless its source was seen to go on after it.
	if _, err := c.Choose(); !errors.Is(err, ErrLinesCompete) || !strings.Contains(err.Error(), drill.String()) || !strings.Contains(err.Error(), source.String()) {
		t.Errorf("got %v", err)
	}
	c.Find(source.History).Head.At = time.Unix(111, 0)
	if chosen, err := c.Choose(); err != nil || chosen.History != source.History {
		t.Errorf("got %v, %v", chosen, err)
	}
}

func TestASuccessorCanBeUndoneAndItsLatestPointIsNeverADiscardedOne(t *testing.T) {
	var c Catalog
	first := c.epochOf("first", member.Epoch{}, snapshot(1), piece(2, 20))
	epoch := member.Epoch{}.After("first").Beyond(first.Lineage, 0)
	second := c.epochOf(from(member.Successor, first, 10), epoch)
	c.finds(t, second, member.Point{}, first.History, 10)
	c.finds(t, second, member.Point{Revision: 20}, first.History, 20)

	line := c.Line(second, member.Point{})
	if _, last, _ := line.Closest(line[len(line)-1], 100); last.Revision != 10 {
		t.Errorf("the last good point is %+v", last)
	}

	// The other side of a partition has recovered too.
	c.with(second.History, snapshot(100))
	other := c.epochOf(from(member.Successor, first, 12), epoch, snapshot(100))
	if _, err := c.Choose(); !errors.Is(err, ErrLinesCompete) || len(c.Forks(second)) != 1 {
		t.Errorf("got %v, and the forks %s", err, c.Forks(second))
	}
	third := c.epochOf(from(member.Successor, second, 100), epoch.Beyond(first.Lineage, 1), snapshot(200))
	if ended := c.Ended(third); len(ended) != 3 || len(c.Forks(third)) > 0 {
		t.Errorf("it ends %v, though it never heard of %s; the forks are %s", ended, other.ID, c.Forks(third))
	}
	if _, err := c.Line(third, member.Point{Revision: 100}).Locate(member.Point{Revision: 100}); !errors.Is(err, ErrLinesCompete) {
		t.Errorf("a revision that two histories have: %v", err)
	}
}

func TestADisprovedBranchIsKeptUntilItIsReleased(t *testing.T) {
	var c Catalog
	self := c.epochOf("own", member.Epoch{}, snapshot(1), piece(2, 20))
	rolledBack := c.branch(self, 1, member.Rollback, snapshot(5), piece(6, 9))
	current := c.branch(self, 2, member.Gap, snapshot(30))
	current.Head.Began = time.Unix(30, 0)
	c.finds(t, self, member.Point{}, current.History, 30)
	c.finds(t, self, member.Point{Revision: 7}, rolledBack.History, 7)
	c.finds(t, self, member.Point{Revision: 15}, archive.History{}, 0)
	if line, err := c.Named(self.History, member.Point{}); err != nil || line.Highest() != 20 {
		t.Errorf("by its name: %s, %v", line, err)
	}
	expired := func() string { return strings.Join(c.Expired(self, briefly, time.Unix(1000, 0)), " ") }
	if keys := expired(); strings.Contains(keys, self.Dir()) || !strings.Contains(keys, rolledBack.Dir()) || len(c.Forks(self)) != 1 {
		t.Errorf("expired: %s; forks: %s", keys, c.Forks(self))
	}
	if rolledBack.Add(archive.Object{Kind: archive.KindOrigin}); strings.Contains(expired(), rolledBack.Dir()+"origin") {
		t.Error("the only record of the rollback has expired")
	}
	if c.Find(self.History).Released = true; !strings.Contains(expired(), self.Dir()) || len(c.Forks(self)) > 0 {
		t.Errorf("once released, expired: %s; forks: %s", expired(), c.Forks(self))
	}
}

func TestAnEpochThatOutlivesItsSuccessorCompetesWithIt(t *testing.T) {
	var c Catalog
	first := c.epochOf("first", member.Epoch{}, snapshot(1), piece(2, 20))
	second := c.epochOf(from(member.Successor, first, 20), member.Epoch{}.After("first").Beyond(first.Lineage, 0), snapshot(100))
	if chosen, err := c.Choose(); err != nil || chosen.History != second.History {
		t.Errorf("got %v, %v", chosen, err)
	}
	c.with(first.History, piece(21, 500))
	if _, err := c.Choose(); !errors.Is(err, ErrLinesCompete) {
		t.Errorf("once the first has been unfenced: %v", err)
	}
}

func TestADemotedSiteRestsBeforeItsAncestorAndFollowsARivalWithALowerNumber(t *testing.T) {
	var c Catalog
	first := c.epochOf("first", member.Epoch{}, snapshot(1), piece(2, 20))
	next := member.Epoch{}.After("first")
	demoted := member.Following{Token: from(member.Successor, first, 20), Epoch: next.Beyond(first.Lineage, 1), Demoted: true}
	if lead, err := c.Lead(""); err != nil || !lead.Rests(demoted) {
		t.Errorf("it follows a store that has yet to hear of its own epoch: %v", err)
	}
	c.epochOf(from(member.Successor, first, 20), next.Beyond(first.Lineage, 0), snapshot(100))
	if lead, err := c.Lead(""); err != nil || lead.Rests(demoted) {
		t.Errorf("it does not follow the site that was kept: %v", err)
	}
}

func TestFormatOneDoesNotSayWhatWasADrill(t *testing.T) {
	var c Catalog
	first := c.epochOf("first", member.Epoch{}, snapshot(1), piece(2, 20))
	later := c.epochOf("later", member.Epoch{Number: 1, Lineage: first.Lineage}, snapshot(100))
	c.Find(later.History).Head.Began = time.Unix(100, 0)
	c.finds(t, first, member.Point{}, first.History, 20)
	c.finds(t, later, member.Point{Revision: 15}, first.History, 15)
	if chosen, err := c.Choose(); err != nil || chosen.History != later.History || len(c.Ended(later)) > 0 || len(c.Expired(later, briefly, time.Unix(1000, 0))) > 0 {
		t.Errorf("got %v, %v; it ends %v", chosen, err, c.Ended(later))
	}
	c.with(first.History, piece(21, 500))
	if _, err := c.Choose(); !errors.Is(err, ErrLinesCompete) || len(c.Forks(first)) != 1 {
		t.Errorf("once the first has gone on: %v; forks: %s", err, c.Forks(first))
	}
}

func TestRetentionGoesByTheStoresClockIfTheWritersIsAhead(t *testing.T) {
	var c Catalog
	self := c.epochOf("own", member.Epoch{}, snapshot(10), snapshot(20), snapshot(30))
	c.Find(self.History).HeadStored = time.Unix(31, 0)
	if keys := c.Expired(self, member.Backup{KeepFor: time.Minute}, time.Unix(1e9, 0)); len(keys) > 0 {
		t.Errorf("expired: %v", keys)
	}
}

func TestADateFromAClockThatJumpedAheadKeepsNoEndedEpochAlive(t *testing.T) {
	var c Catalog
	ahead := piece(11, 20)
	ahead.UnixMilli += (60 * 24 * time.Hour).Milliseconds()
	first := c.epochOf("first", member.Epoch{}, snapshot(1), piece(2, 10), ahead)
	c.Find(first.History).HeadStored = time.Unix(20, 0)
	second := c.epochOf(from(member.Successor, first, 10), member.Epoch{}.After("first").Beyond(first.Lineage, 0), snapshot(100))
	if chosen, err := c.Choose(); err != nil || chosen.History != second.History {
		t.Errorf("got %v, %v", chosen, err)
	}
}

func TestAMisdatedSnapshotNeitherHastensNorStopsRetention(t *testing.T) {
	for jump, misdated := range map[time.Duration]int{0: 0, -time.Hour: 4, 60 * 24 * time.Hour: 1} {
		var c Catalog
		objects := []archive.Object{snapshot(100), snapshot(200), snapshot(300), snapshot(800), snapshot(900)}
		objects[misdated].UnixMilli += jump.Milliseconds()
		self := c.epochOf("first", member.Epoch{}, objects...)
		c.Find(self.History).HeadStored = time.Unix(1000, 0)
		if keys := c.Expired(self, member.Backup{KeepFor: 500 * time.Second}, time.Unix(1000, 0)); len(keys) != 2 {
			t.Errorf("after a jump of %s, these expire: %v", jump, keys)
		}
	}
}
