package worker

import (
	"context"
	"fmt"
	"slices"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/backup/store"
	"quorate.dev/quorate/internal/core/member"
)

// open takes a request for the cluster's first store as one for either.
func (s *session) open(ctx context.Context) {
	if s.stores != nil {
		return
	}
	places := []member.Place{s.Task.Restore.From}
	if own := s.Task.Template.Backup; own != nil && own.Second != nil && store.SamePlace(own.URL, places[0].URL) {
		places = append(places, own.Second.Place)
	}
	s.stores = repo.OpenAll(ctx, places, nil)
	s.place = s.stores[0].Repo
}

// isFile reports whether the task names one object, and no store.
func (s *session) isFile(ctx context.Context) bool {
	s.open(ctx)
	return len(s.stores) == 1 && s.place != nil && s.place.Has(ctx, "")
}

// load lists the stores, and picks the one that comes nearest to the task's point.
func (s *session) load(ctx context.Context) error {
	s.open(ctx)
	if s.stores.Load(ctx); len(s.stores.Usable()) == 0 {
		return s.stores.Err()
	} else if err := s.stores.Err(); err != nil {
		s.note("one store could not be read, and may hold later changes: %v", err)
	}
	s.use(s.ranked(s.Task.Restore.To)[0].Held)
	return nil
}

func (s *session) use(held repo.Held) { s.place, s.catalog = held.Repo, held.Catalog }

// candidate is a store that has been listed, and what it has of a point.
type candidate struct {
	repo.Held
	offer catalog.Offer
}

// ranked has the better store first.
func (s *session) ranked(to member.Point) (ranked []candidate) {
	for _, held := range s.stores.Usable() {
		line, _ := s.lineIn(held, to) // With no line it offers nothing.
		ranked = append(ranked, candidate{held, line.Offer(to)})
	}
	slices.SortStableFunc(ranked, func(a, b candidate) int { return a.offer.Compare(b.offer) })
	return ranked
}

// line returns the histories that a point may come from: those that lead to the one that a person has named, or
// else to the cluster's own epoch, or else to the only one that there is.
func (s *session) line(to member.Point) (catalog.Catalog, error) {
	return s.lineIn(repo.Held{Repo: s.place, Listing: repo.Listing{Catalog: s.catalog}}, to)
}

func (s *session) lineIn(held repo.Held, to member.Point) (line catalog.Catalog, err error) {
	var self archive.Self
	switch all := held.Catalog; {
	case held.Named != archive.History{}:
		line, err = all.Named(held.Named, to)
	case s.Task.Token != "" && s.fromOwnStore():
		line = all.Line(archive.SelfOf(s.Task.Token, s.Task.Epoch), to)
	default:
		if self, err = all.Choose(); err == nil {
			line = all.Line(self, to)
		}
	}
	if err == nil && line.Highest() == 0 && held.Highest() > 0 {
		err = fmt.Errorf("it holds no backups of this cluster's history, but only %s. To use one of those, add it to the store's URL", held.Catalog)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", held.Name, err)
	}
	return line, nil
}

func (s *session) fromOwnStore() bool {
	from, _ := archive.SplitURL(s.Task.Restore.From.URL)
	return slices.ContainsFunc(s.Task.Template.Backup.Stores(), func(own member.Backup) bool { return store.SamePlace(own.URL, from) })
}

// ownStores lists those that the cluster backs up to. The caller closes them.
func (s *session) ownStores(ctx context.Context) repo.Several {
	own := repo.OpenAll(ctx, s.Task.Template.Backup.Places(), nil)
	own.Load(ctx)
	return own
}
