package follower

import (
	"context"
	"sync"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/repo"
)

const (
	pollPause = time.Second
	// Between listings, a source reads only the head of the history that it follows, and looks for that one's end.
	endPause     = 3 * time.Second
	listingPause = 10 * time.Minute
	// restFactor is how many times as long as a listing took the next one waits, where there is a reason for one.
	restFactor = 10
	maxRest    = time.Minute
)

// source watches one store by itself, so that one which hangs holds up no other.
type source struct {
	*repo.Repo
	wake chan struct{}

	// These belong to watch.
	listing            repo.Listing
	listedAt, lookedAt time.Time
	listingTook        time.Duration
	// fruitless counts the listings that have found no new history.
	fruitless int

	mu   sync.Mutex
	seen sight
	// lineage is the one to follow. thorough also looks for log that no head names, and doubted asks for a new listing.
	lineage           string
	thorough, doubted bool
}

// sight is a store as it was at a time.
type sight struct {
	*source
	catalog.Catalog
	err error
	// at is when the look began, and heardAt when the primary was last seen to have written.
	at, heardAt time.Time
	// reads ends when the store stops answering.
	reads context.Context
}

func (s *source) sight() sight {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen
}

func (s *source) steer(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *source) watch(ctx context.Context, news chan<- struct{}) {
	for ctx.Err() == nil {
		reads, end := context.WithCancel(ctx)
		for answers := true; answers && ctx.Err() == nil; {
			next := s.look(ctx)
			if next.reads, answers = reads, next.err == nil; !answers {
				end()
			}
			s.steer(func() { s.seen = next })
			signal(news)
			select {
			case <-time.After(pollPause):
			case <-s.wake:
			case <-ctx.Done():
			}
		}
		end()
	}
}

func (s *source) look(ctx context.Context) sight {
	s.mu.Lock()
	next, lineage, thorough, doubted := s.seen, s.lineage, s.thorough, s.doubted
	s.mu.Unlock()
	next.at = time.Now()
	brief, cancel := context.WithTimeout(ctx, repo.AnswerLimit)
	defer cancel()
	lead, err := s.listing.Lead(lineage)
	rest := restFactor * s.listingTook
	if !thorough { // A fence may stay for good, with no successor that writes here.
		rest = max(rest, min(time.Duration(s.fruitless)*pollPause, maxRest))
	}
	if age := time.Since(s.listedAt); age > listingPause || age > rest && (err != nil || doubted || s.ended(brief, lead, thorough)) {
		before := lead.Tip
		if next.err = s.Ping(brief); next.err == nil {
			next.err = s.list(ctx)
		}
		if lead, err = s.listing.Lead(lineage); err == nil && (before == nil || before.History != lead.Tip.History) {
			s.fruitless = 0
		} else {
			s.fruitless++
		}
	} else if err != nil {
		next.err = s.Ping(brief)
	} else {
		s.refresh(brief, lead.Tip, thorough, &next)
	}
	if err == nil && lead.Tip.HeadStored.After(next.heardAt) {
		next.heardAt = lead.Tip.HeadStored
	}
	if next.err == nil {
		next.Catalog = s.listing.Clone(lead.Tip)
	}
	return next
}

// refresh reads what is new in the branch that the primary writes to.
func (s *source) refresh(ctx context.Context, tip *catalog.Shelf, thorough bool, next *sight) {
	before := tip.Head.At
	if next.err = s.Refresh(ctx, &s.listing, tip); next.err == nil && thorough {
		next.err = s.Beyond(ctx, &s.listing, tip)
	}
	if next.err == nil && tip.Head.At.After(before) {
		next.heardAt = time.Now()
	} else if next.err == nil && tip.Head.At.IsZero() && !before.IsZero() { // The store may have been emptied.
		s.steer(func() { s.doubted = true })
	}
}

func (s *source) list(ctx context.Context) error {
	began := time.Now()
	s.steer(func() { s.doubted = false })
	listing, err := s.Load(ctx)
	if err == nil {
		s.listing, s.listedAt, s.listingTook = listing, time.Now(), time.Since(began)
	}
	return err
}

// ended reports whether a later epoch or branch has begun. Each leaves its mark under a name that is known beforehand.
func (s *source) ended(ctx context.Context, lead catalog.Lead, now bool) bool {
	if !now && time.Since(s.lookedAt) < endPause {
		return false
	}
	s.lookedAt = time.Now()
	epoch := lead.Epoch()
	return s.Has(ctx, archive.FenceKey(epoch.Lineage, epoch.ID)) || s.Has(ctx, lead.Tip.Branch(1).Key(archive.Object{Kind: archive.KindOrigin}))
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
