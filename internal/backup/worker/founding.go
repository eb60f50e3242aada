package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
)

// found decides what a new cluster is to the backups in its own place. It is a copy unless a person's request,
// which counts once, makes it their successor. With no request it leaves no newer backups behind.
func (s *session) found(ctx context.Context) (member.Origin, member.Epoch, error) {
	origin := member.Origin{Descent: member.Copy}
	own, held, err := s.ownStore(ctx)
	if own == nil {
		return origin, member.Epoch{}, err
	}
	if own != s.place {
		defer own.Close()
	}
	var from *catalog.Shelf
	if own == s.place {
		from = held.Find(s.from)
	}
	request := s.Task.Restore
	if request.As != "" && !held.Spent(request.ID) {
		origin.Descent, origin.Request = request.As, member.RequestMark(request.ID)
	}
	latest := from != nil && request.To == member.Point{} && own.Named == archive.History{}
	if newer := held.Newer(from, s.result.Point); len(newer) > 0 && !latest && origin.Request == "" {
		return origin, member.Epoch{}, leftBehind(own.Name, newer, request)
	}
	if origin.Descent == member.Copy {
		if held.Highest() > 0 {
			s.note("this cluster is a copy: it backs up beside its source in %s, and changes nothing there", own.Name)
		}
		return origin, member.Epoch{}, nil
	}
	epoch, err := s.succeed(ctx, own, held, from)
	return origin, epoch, err
}

func leftBehind(place string, newer catalog.Catalog, request member.Restore) error {
	ask := "set spec.restoreFrom.as to {id: ANY-NEW-NAME, kind: Copy}, or to kind Successor if it is to take that cluster's place"
	if request.As != "" {
		ask = fmt.Sprintf("give spec.restoreFrom.as a new id, since %q has been used", request.ID)
	}
	return fmt.Errorf("%s holds backups that this data lacks: %s. To start from the latest, set spec.restoreFrom to that URL alone. To start from this data, %s", place, newer, ask)
}

// ownStore returns nil if the cluster is to have no backups.
func (s *session) ownStore(ctx context.Context) (*repo.Repo, catalog.Catalog, error) {
	if s.Task.Template.Backup == nil {
		return nil, nil, nil
	} else if s.fromOwnStore() {
		return s.place, s.catalog, nil
	}
	own, err := repo.Open(ctx, s.Task.Template.Backup.Place, nil)
	if err != nil {
		return nil, nil, err
	}
	held, err := own.Load(ctx)
	if err != nil {
		own.Close()
		return nil, nil, fmt.Errorf("a cluster is not founded until it is known what its backup store holds: %w", err)
	}
	return own, held.Catalog, nil
}

// succeed returns the epoch that ends every one of the cluster whose backups these are.
func (s *session) succeed(ctx context.Context, own *repo.Repo, held catalog.Catalog, from *catalog.Shelf) (member.Epoch, error) {
	if from == nil {
		self, err := held.Choose()
		if errors.Is(err, catalog.ErrEmpty) {
			return member.Epoch{}, fmt.Errorf("%s holds no cluster's backups to be the successor of; remove spec.restoreFrom.as, or correct spec.backup.url", own.Name)
		} else if err != nil {
			return member.Epoch{}, fmt.Errorf("%s: %w", own.Name, err)
		}
		from = held.Current(self.History)
	}
	if alive := held.Alive(from.Lineage, time.Time{}); alive != nil {
		return member.Epoch{}, fmt.Errorf("a member was writing to %s at %s, so that cluster may be alive. Stop it; this goes on once it has been silent for %s",
			alive, alive.HeadStored.UTC().Format(time.RFC3339), 2*alive.Head.Beat)
	}
	var epoch member.Epoch
	// The latest epoch's secrets name every earlier one.
	for _, shelf := range held {
		secrets, err := repo.ReadNote[archive.Secrets](ctx, own, shelf.Key(archive.Object{Kind: archive.KindSecrets}))
		if err == nil && shelf.Lineage == from.Lineage {
			epoch = epoch.Ending(secrets.Token, secrets.Epoch)
		}
	}
	if len(epoch.Former) == 0 {
		s.note("the old members cannot be fenced, since only encrypted backups hold the cluster's secret; wipe their disks before they start again")
	}
	s.floor = held.Highest()
	return epoch.Beyond(from.Lineage, held.LastEpoch(from.Lineage)), nil
}
