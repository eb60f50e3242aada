package keyspace

import (
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// etcd's WAL says who asked for each write, and neither whether it succeeded nor which revision it made. The watch
// says what each revision changed, and not who asked. Both are in the same order. So a revision is given a name only
// if every way of pairing the two, in which any request may have failed, gives it the same one.

const (
	// maxHeld bounds the memory of the requests that await their revisions, of which one takes about requestSize.
	maxHeld     = 12 << 20
	requestSize = 160
	// maxRivals is how many requests are looked at for one revision, before it goes unnamed.
	maxRivals = 1000
)

// Mark says that every revision after one was made by an entry of raft's log after an index.
type Mark struct {
	Revision int64  `json:"revision"`
	Index    uint64 `json:"index"`
}

// Request is an entry of raft's log that may write. It made the operations of one branch, or none.
type Request struct {
	Index      uint64
	Author     member.Author
	Then, Else []Op
}

// Op is a put or a deletion, as a request asks for it or as a revision made it.
type Op struct {
	Key member.Key
	// End is as in etcd's API, for a deletion that is asked for.
	End member.Key
	// Hash stands for a put's value, unless the put keeps whatever value the key has.
	Hash              uint64
	Size              int
	Delete, KeepValue bool
}

func (op Op) explains(made Op) bool {
	switch {
	case op.Delete != made.Delete:
		return false
	case !op.Delete:
		return op.Key == made.Key && (op.KeepValue || op.Hash == made.Hash)
	case op.End == "":
		return op.Key == made.Key
	}
	return op.Key <= made.Key && (op.End == "\x00" || made.Key < op.End)
}

// Revision has some or all of its changes, in their order.
type Revision struct {
	Number int64
	Made   []Op
}

func (r *Request) mayHaveMade(revision Revision) bool {
	if r.Author.LeaseEnded {
		return !slices.ContainsFunc(revision.Made, func(op Op) bool { return !op.Delete })
	}
	return explain(r.Then, revision.Made) || explain(r.Else, revision.Made)
}

func explain(asked, made []Op) bool {
	for _, change := range made {
		i := slices.IndexFunc(asked, func(op Op) bool { return op.explains(change) })
		if i < 0 {
			return false
		}
		asked = asked[i:]
	}
	return true
}

func (r *Request) size() int {
	size := requestSize
	for _, ops := range [][]Op{r.Then, r.Else} {
		for _, op := range ops {
			size += len(op.Key) + len(op.End) + requestSize/2
		}
	}
	return size
}

// Witness names the authors of revisions. Once it has missed an entry it is lost, and names none.
type Witness struct {
	mark     Mark
	requests []Request
	// last is the index of the last entry that it has heard.
	last uint64
	held int
	lost bool
}

// NewWitness must then hear every entry after the mark.
func NewWitness(mark Mark) *Witness { return &Witness{mark: mark, last: mark.Index} }

// Mark is where another witness can go on from.
func (w *Witness) Mark() Mark { return w.mark }

// Lost reports whether it must be replaced.
func (w *Witness) Lost() bool { return w.lost }

// Missed is for when the log up to an index has been replaced by a snapshot.
func (w *Witness) Missed(index uint64) { w.lost = w.lost || index > w.mark.Index }

// Hear takes the WAL's next entry. One with an earlier index replaces all from there on, as a new leader's do.
func (w *Witness) Hear(request Request) {
	for n := len(w.requests); n > 0 && w.requests[n-1].Index >= request.Index; n-- {
		w.held, w.requests = w.held-w.requests[n-1].size(), w.requests[:n-1]
	}
	w.lost = w.lost || request.Index > w.last+1 || w.held > maxHeld
	w.last = max(request.Index, w.mark.Index)
	if !w.lost && request.Index > w.mark.Index && (request.Author.LeaseEnded || len(request.Then)+len(request.Else) > 0) {
		w.held, w.requests = w.held+request.size(), append(w.requests, request)
	}
}

// Advance lets go of the requests that a later mark shows to have failed, or to have been named.
func (w *Witness) Advance(to Mark) {
	if to.Index <= w.mark.Index {
		return
	}
	n := 0
	for ; n < len(w.requests) && w.requests[n].Index <= to.Index; n++ {
		w.held -= w.requests[n].size()
	}
	w.mark, w.last, w.requests = to, max(w.last, to.Index), slices.Clone(w.requests[n:])
}

// Name returns an author for each of the next revisions. It must have heard the entries that made them.
func (w *Witness) Name(revisions []Revision) []member.Author {
	authors := make([]member.Author, len(revisions))
	first := slices.IndexFunc(revisions, func(r Revision) bool { return r.Number > w.mark.Revision })
	if first < 0 || w.lost {
		return authors
	}
	// Each revision was made by a request between the earliest and the latest that leave room for all the others.
	earliest := make([]int, len(revisions))
	for i, at := first, 0; i < len(revisions); i, at = i+1, at+1 {
		for at < len(w.requests) && !w.requests[at].mayHaveMade(revisions[i]) {
			at++
		}
		if earliest[i], w.lost = at, at == len(w.requests); w.lost {
			return authors
		}
	}
	for i, latest := len(revisions)-1, len(w.requests)-1; i >= first; i, latest = i-1, latest-1 {
		for !w.requests[latest].mayHaveMade(revisions[i]) {
			latest--
		}
		authors[i] = agreed(w.requests[earliest[i]:latest+1], revisions[i])
	}
	last := len(revisions) - 1
	w.Advance(Mark{revisions[last].Number, w.requests[earliest[last]].Index})
	return authors
}

// agreed is what all the requests that may have made a revision have in common. The first is one of them.
func agreed(rivals []Request, revision Revision) member.Author {
	if len(rivals) > maxRivals {
		return member.Author{}
	}
	author := rivals[0].Author
	for i := range rivals {
		if rival := &rivals[i]; rival.Author != author && rival.mayHaveMade(revision) {
			if rival.Author.User != author.User {
				author.User = ""
			}
			author.LeaseEnded = author.LeaseEnded && rival.Author.LeaseEnded
		}
	}
	return author
}
