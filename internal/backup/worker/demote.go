package worker

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/rebuild"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
)

// handOverLimit bounds the time that clients wait for a store which has stopped answering, before the members serve again.
const handOverLimit = 15 * time.Second

// openNamed opens some of the cluster's own stores, for writing.
func (s *session) openNamed(ctx context.Context, names []member.StoreName) error {
	backup := s.Task.Template.Backup
	var places []member.Place
	for _, name := range names {
		if i := slices.Index(member.StoreNames[:], name); i >= 0 && i < len(backup.Stores()) {
			places = append(places, backup.Places()[i])
		}
	}
	if len(places) == 0 || len(places) < len(names) {
		return errors.New("spec.backup no longer names the store")
	}
	s.stores = repo.OpenAll(ctx, places, backup.Recipients)
	return nil
}

func (s *session) self() archive.History { return archive.HistoryOf(s.Task.Token, s.Task.Epoch) }

// checkDemotion finds the stores that answer, and puts one first that can decide between a promotion and a call-off.
// The members must be able to read it too, or they could neither call off nor follow.
func (s *session) checkDemotion(ctx context.Context) error {
	names := s.Task.Demotion.Stores
	if err := s.openNamed(ctx, names); err != nil {
		return err
	}
	brief, cancel := context.WithTimeout(ctx, repo.AnswerLimit)
	defer cancel()
	s.stores.Each(func(held *repo.Held) error {
		if !held.OpensOwn() {
			return fmt.Errorf("no key in the members' age.key opens %s, so they could neither follow it nor call the demotion off", held.Name)
		}
		if _, err := held.Tip(brief, s.self()); err != nil {
			return err
		}
		return held.CheckClaims(brief, s.self().Lineage)
	})
	decides := slices.IndexFunc(s.stores, func(held repo.Held) bool { return held.Err == nil })
	if decides < 0 {
		return fmt.Errorf("no store can decide between a promotion and a call-off: %w", s.stores.Err())
	}
	s.result.Stores = []member.StoreName{names[decides]}
	for i, held := range s.stores {
		if i != decides && (held.Err == nil || errors.Is(held.Err, repo.ErrOverwrites)) {
			s.result.Stores = append(s.result.Stores, names[i])
		}
		if held.Err != nil {
			s.note("%v", held.Err)
		}
	}
	return nil
}

// handOver needs only the store that decides. The other gets the last changes if it can.
func (s *session) handOver(ctx context.Context) error {
	stopped, err := rebuild.OpenStopped(s.Live)
	if err != nil {
		return err
	}
	defer stopped.Close()
	if err := s.openNamed(ctx, s.Task.Demotion.Stores); err != nil {
		return err
	}
	self := s.self()
	handover := member.Handover{Lineage: self.Lineage, Epoch: self.Epoch, History: self.ID, Revision: stopped.Final.Revision, Proof: member.Random[string]()}
	for i, held := range s.stores {
		if err = held.Err; err == nil {
			_, err = s.storeRest(ctx, held.Repo, stopped, true)
		}
		if i == 0 && err == nil {
			brief, cancel := context.WithTimeout(ctx, handOverLimit)
			err = held.WriteFinal(brief, handover, stopped.Final)
			cancel()
		}
		if i == 0 && err != nil {
			return err
		} else if err != nil {
			s.note("the other store lacks the last changes: %v", err)
		}
	}
	s.result.Handover, s.result.Point, s.result.Source = handover.Token(), member.Point{Revision: handover.Revision}, s.stores[0].Name
	return nil
}

// keepUnsent adds to the history that has been fenced. Its successor's line leaves it before those changes.
func (s *session) keepUnsent(ctx context.Context) error {
	stopped, err := rebuild.OpenStopped(s.Live)
	if err != nil {
		return err
	}
	defer stopped.Close()
	if err := s.openNamed(ctx, member.StoreNames[:len(s.Task.Template.Backup.Stores())]); err != nil {
		return err
	}
	var kept []string
	for i, held := range s.stores {
		var history archive.History
		if held.Err == nil {
			history, s.stores[i].Err = s.storeRest(ctx, held.Repo, stopped, false)
		}
		if s.stores[i].Err == nil {
			named, _ := url.JoinPath(s.Task.Template.Backup.Places()[i].URL, history.String()) // It has been opened, and so is a URL.
			kept = append(kept, named)
		}
	}
	if len(kept) == 0 {
		return s.stores.Err()
	}
	s.note("its own history goes up to revision %d. With the store's credentials and age.key in DIR, `quorate history --prefix / --from '%s' --secret-dir DIR` shows its last writes",
		stopped.Final.Revision, kept[0])
	return nil
}

// storeRest brings a store up to the database's last revision. Unless that is handed over, it is dated with the last
// sign of life, so that the history does not seem to have outlived its successor.
func (s *session) storeRest(ctx context.Context, to *repo.Repo, stopped *rebuild.Stopped, handedOver bool) (archive.History, error) {
	brief, cancel := context.WithTimeout(ctx, repo.AnswerLimit)
	defer cancel()
	tip, err := to.Tip(brief, s.self())
	if err != nil {
		return archive.History{}, err
	} else if tip == nil {
		return archive.History{}, fmt.Errorf("%s has no backups of this epoch", to.Name)
	}
	end, last, at := tip.End(), stopped.Final.Revision, tip.Head.At
	if handedOver {
		at = time.Now()
	}
	switch {
	case end > last && handedOver:
		return tip.History, fmt.Errorf("%s has revision %d, and the database ends at %d", to.Name, end, last)
	case end >= last:
	case end < stopped.Final.Compacted || tip.Head.Snapshot == "":
		snapshot, failure := to.Write(ctx, tip.History, archive.Object{Kind: archive.KindSnapshot, First: last, Last: last, UnixMilli: at.UnixMilli()}, stopped.WriteSnapshot)
		tip.Head.Snapshot, err = tip.Key(snapshot), failure
	default:
		err = s.storeChanges(ctx, to, tip, stopped.Changes(end, at))
	}
	if err != nil || !handedOver {
		return tip.History, err
	}
	tip.Head.At, tip.Head.Compacted, tip.Head.Demoted = at.UTC(), stopped.Final.Compacted, true
	brief, cancel = context.WithTimeout(ctx, handOverLimit)
	defer cancel()
	if repo.WriteNote(brief, to, tip.History, archive.Object{Kind: archive.KindHead}, tip.Head) == nil {
		return tip.History, nil
	}
	return tip.History, repo.WriteNote(brief, to, tip.History, archive.Object{Kind: archive.KindSealedHead, UnixMilli: at.UnixMilli()}, tip.Head)
}

func (s *session) storeChanges(ctx context.Context, to *repo.Repo, tip *catalog.Shelf, rest iter.Seq2[*archive.Changes, error]) error {
	for changes, err := range rest {
		if err != nil {
			return err
		}
		brief, cancel := context.WithTimeout(ctx, handOverLimit)
		piece, err := to.Write(brief, tip.History, changes.Object(), changes.Write)
		if cancel(); err != nil {
			return err
		}
		tip.Head.Log, tip.Head.Proof = tip.Key(piece), changes.Proof(s.Task.Token)
	}
	return nil
}
