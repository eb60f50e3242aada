package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

// A store holds a tree of histories, and two of them may give the same revision to different changes. So revisions
// are compared only along a line: one history, and those that it came of.

// handOver is how long an epoch's writer may go on after the next epoch has begun.
const handOver = time.Minute

// branches returns the shelves of an epoch, the first branch first.
func (c Catalog) branches(first archive.History) Catalog {
	number := func(s *Shelf) int64 { n, _ := s.BranchOf(first); return n }
	own := c.only(func(s *Shelf) bool { _, ok := s.BranchOf(first); return ok })
	slices.SortFunc(own, func(a, b *Shelf) int { return cmp.Compare(number(a), number(b)) })
	return own
}

func (c Catalog) only(keep func(*Shelf) bool) Catalog {
	return slices.DeleteFunc(slices.Clone(c), func(s *Shelf) bool { return !keep(s) })
}

// Current returns the branch that an epoch last wrote to, or nil.
func (c Catalog) Current(first archive.History) *Shelf {
	if own := c.branches(first); len(own) > 0 {
		return own[len(own)-1]
	}
	return nil
}

// undisputed returns an epoch's branches since the last that was begun because the one before was not its history.
func (c Catalog) undisputed(first archive.History) Catalog {
	own := c.branches(first)
	for i, shelf := range slices.Backward(own) {
		if shelf.Origin.Descent != member.Gap {
			return own[i:]
		}
	}
	return own
}

// first returns the first history of the shelf's epoch.
func (s *Shelf) first() archive.History { return s.Branch(-s.Origin.Branch) }

// selfOf returns the epoch that a shelf belongs to.
func (c Catalog) selfOf(shelf *Shelf) archive.Self {
	if first := c.Find(shelf.first()); first != nil {
		return archive.Self{History: first.History, Origin: first.Origin}
	}
	return archive.Self{History: shelf.first(), Origin: archive.Origin{Ends: shelf.Origin.Ends}}
}

func (c Catalog) byID(id member.HistoryID) *Shelf {
	if i := slices.IndexFunc(c, func(s *Shelf) bool { return s.ID == id }); i >= 0 {
		return c[i]
	}
	return nil
}

// ends reports whether an epoch has taken another's place.
func (c Catalog) ends(self archive.Self, other archive.History) bool {
	if slices.Contains(self.Origin.Ends, other.ID) {
		return true
	}
	if other.Lineage != self.Lineage || other.Epoch >= self.Epoch {
		return false
	}
	// Format 1 does not say whether an epoch was a successor or a drill. After a drill the cluster goes on.
	return self.Origin.Descent == member.Successor ||
		self.Origin.Descent == "" && !c.branches(other).lastSign().After(c.branches(self.History).began().Add(handOver))
}

// Ended lists the epochs that one is to fence: those that it names, and any other of its cluster that the store has.
func (c Catalog) Ended(self archive.Self) []member.HistoryID {
	ended := slices.Clone(self.Origin.Ends)
	for _, s := range c {
		if id := s.first().ID; self.Origin.Descent == member.Successor && c.ends(self, s.first()) && !slices.Contains(ended, id) {
			ended = append(ended, id)
		}
	}
	return ended
}

// Line returns what an epoch may restore a point from, the oldest first. A revision or a time may lie in any
// epoch that it has ended, since that is how a restore is undone. The latest point lies in no discarded one.
func (c Catalog) Line(self archive.Self, to member.Point) Catalog {
	own, origin := c.undisputed(self.History), self.Origin
	if to == (member.Point{}) && len(own) > 0 && own[0].Origin.Descent == member.Rollback {
		return own // Until that has a snapshot, a person must choose between the branch before it and an earlier epoch.
	}
	var line Catalog
	if to != (member.Point{}) || origin.Descent == "" {
		line = c.only(func(s *Shelf) bool { return c.ends(self, s.first()) && slices.Contains(c.undisputed(s.first()), s) })
	}
	// A parent that has been deleted may have left other branches of its epoch, which would be guesses.
	if parent := c.byID(origin.Parent); parent != nil && !slices.Contains(line, parent) {
		earlier := c.only(func(s *Shelf) bool { return s.first() != self.History && !s.after(parent) })
		line = append(earlier.Line(c.selfOf(parent), to).upTo(parent, origin.Left), line...)
	}
	return slices.Concat(line, own)
}

// after reports whether the shelf is a later branch of another's epoch.
func (s *Shelf) after(other *Shelf) bool {
	steps, same := s.BranchOf(other.History)
	return same && steps > 0
}

// upTo cuts one of the shelves short.
func (c Catalog) upTo(last *Shelf, revision int64) Catalog {
	if i := slices.Index(c, last); i >= 0 {
		c[i] = new(*last)
		c[i].until = revision
	}
	return c
}

// Named returns the line that ends in a history which a person has named.
func (c Catalog) Named(history archive.History, to member.Point) (Catalog, error) {
	shelf := c.Find(history)
	if shelf == nil || shelf.End() == 0 {
		return nil, fmt.Errorf("it holds no backups in %s; `quorate backup list` shows the histories", history)
	}
	return c.only(func(s *Shelf) bool { return !s.after(shelf) }).Line(c.selfOf(shelf), to), nil
}

// tips returns the epochs that nothing has ended or released.
func (c Catalog) tips() (tips []archive.Self) {
	var all []archive.Self
	for _, shelf := range c {
		if self := c.selfOf(shelf); shelf == c.Current(self.History) && (c.branches(self.History).Highest() > 0 || self.Origin.Descent != "") {
			all = append(all, self)
		}
	}
	for _, self := range all {
		// One that has outlived its successors was unfenced, or never heard of them.
		ended := slices.ContainsFunc(all, func(other archive.Self) bool {
			last := c.branches(other.History).lastSign()
			return c.ends(other, self.History) && (last.UnixMilli() == 0 || !c.branches(self.History).lastSign().After(last.Add(handOver)))
		})
		if !ended && !c.Current(self.History).Released && slices.Concat(c.branches(self.History), c.Line(self, member.Point{})).Highest() > 0 {
			tips = append(tips, self)
		}
	}
	return tips
}

// source returns the lineage that another was copied from. It is empty if that is unknown.
func (c Catalog) source(lineage string) (_ string, copied bool) {
	first := c.byID(member.HistoryID(lineage))
	if first == nil || first.Origin.Descent != member.Copy {
		return "", false
	}
	if parent := c.byID(first.Origin.Parent); parent != nil {
		return parent.Lineage, true
	}
	return "", true
}

// ErrLinesCompete is the error for a store in which a person must name a history.
var ErrLinesCompete = errors.New("it holds histories that compete")

// Choose returns the one epoch that the store's cluster has come to, for whoever has no epoch of their own. A copy
// is passed over only if its source was seen to go on after the copy's last change.
func (c Catalog) Choose() (archive.Self, error) {
	tips := c.tips()
	contenders := slices.DeleteFunc(slices.Clone(tips), func(tip archive.Self) bool {
		source, _ := c.source(tip.Lineage)
		return slices.ContainsFunc(tips, func(other archive.Self) bool {
			return other.Lineage == source && c.branches(other.History).aliveAfter(c.branches(tip.History).lastChange())
		})
	})
	switch len(contenders) {
	case 0:
		return archive.Self{}, ErrEmpty
	case 1:
		return contenders[0], nil
	}
	var shelves Catalog
	for _, tip := range contenders {
		shelves = append(shelves, c.Current(tip.History))
	}
	return archive.Self{}, shelves.compete()
}

func (c Catalog) compete() error {
	return fmt.Errorf("%w: %s. Add the one that you mean to the store's URL", ErrLinesCompete, c)
}

// Forks returns the histories that compete with an epoch, until a person releases them: a branch that it has
// disowned, a copy of it, an epoch that it has not ended, or another cluster. What a copy came of is none.
func (c Catalog) Forks(self archive.Self) Catalog {
	// A copy was founded beside the others knowingly.
	source, copied := c.source(self.Lineage)
	welcome := source != "" || copied && c.byID(member.HistoryID(self.Lineage)).Origin.Request != "" ||
		self.Origin.Descent == member.Copy && (self.Origin.Request != "" || c.byID(self.Origin.Parent) != nil)
	tips := c.tips()
	return c.only(func(s *Shelf) bool {
		switch of, _ := c.source(s.Lineage); {
		case s.Released || s.End() == 0:
			return false
		case s.first() == self.History || c.ends(self, s.first()):
			return !slices.Contains(c.undisputed(s.first()), s)
		case s.Lineage != self.Lineage && welcome && of != self.Lineage:
			return false
		}
		return s == c.Current(s.first()) && slices.ContainsFunc(tips, func(tip archive.Self) bool { return tip.History == s.first() })
	})
}

// String lists the histories for a person.
func (c Catalog) String() string {
	var parts []string
	for _, s := range c {
		kind := ""
		if s.Origin.Descent == member.Copy {
			kind = "a copy, "
		}
		parts = append(parts, fmt.Sprintf("%s (%sup to revision %d, of %s)", s.History, kind, s.End(), Catalog{s}.lastChange().Format(time.RFC3339)))
	}
	return strings.Join(parts, ", ")
}

// Tree describes every history. The current one may be nil.
func (c Catalog) Tree(current *Shelf) (tree []member.Branch) {
	for _, s := range c {
		branch := member.Branch{History: s.String(), Descent: s.Origin.Descent, Left: s.Origin.Left, Current: current != nil && s.History == current.History, Released: s.Released}
		if parent := c.byID(s.Origin.Parent); parent != nil {
			branch.Parent = parent.String()
		}
		if s.End() > 0 {
			branch.Last = member.Point{Revision: s.End(), Time: Catalog{s}.lastChange()}
		}
		tree = append(tree, branch)
	}
	return tree
}

// credible puts the store's time in place of a date that the writer read from a clock which had jumped ahead.
func (s *Shelf) credible(unixMilli int64) int64 {
	if s.HeadStored.IsZero() || unixMilli <= s.HeadStored.Add(archive.ClockSlack).UnixMilli() {
		return unixMilli
	}
	return s.HeadStored.UnixMilli()
}

// lastChange is when a revision was last added. A snapshot of an idle cluster adds none.
func (c Catalog) lastChange() time.Time {
	var last int64
	for _, s := range c {
		first, end := int64(unlimited), s.End()
		for _, object := range slices.Concat(s.Snapshots, s.Log) {
			if object.Last == end {
				first = min(first, object.UnixMilli)
			}
		}
		if first == unlimited {
			first = max(0, s.Head.At.UnixMilli())
		}
		last = max(last, s.credible(first))
	}
	return time.UnixMilli(last).UTC()
}

// lastSign is when a writer was last seen at work.
func (c Catalog) lastSign() time.Time {
	var last int64
	for _, s := range c {
		for _, object := range slices.Concat(s.Snapshots, s.Log) {
			last = max(last, s.credible(object.UnixMilli))
		}
		last = max(last, s.credible(s.Head.At.UnixMilli()))
	}
	return time.UnixMilli(last)
}

// aliveAfter allows for a writer whose next beat is not due yet.
func (c Catalog) aliveAfter(then time.Time) bool {
	return c.lastSign().After(then) || slices.ContainsFunc(c, func(s *Shelf) bool { return s.Beating && s.Head.At.Add(2*s.Head.Beat).After(then) })
}

func (c Catalog) began() time.Time {
	first := int64(unlimited)
	for _, s := range c {
		for _, object := range slices.Concat(s.Snapshots, s.Log) {
			first = min(first, object.UnixMilli)
		}
	}
	return time.UnixMilli(min(first, 1<<50))
}

// Alive returns a history of the lineage whose writer is at work, and has been since the given time. That time is
// the store's.
func (c Catalog) Alive(lineage string, since time.Time) *Shelf {
	if alive := c.only(func(s *Shelf) bool { return s.Lineage == lineage && s.Beating && s.HeadStored.After(since) }); len(alive) > 0 {
		return alive[0]
	}
	return nil
}
