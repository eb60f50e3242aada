package catalog

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

// Seed is the data that a new cluster is to begin with.
type Seed struct {
	// From is nil unless the data comes from the cluster's own place.
	From  *Shelf
	Point member.Point
	// Latest is set if nobody named the point or its history.
	Latest bool
}

// Found decides what a new cluster is to the backups in its own place. It is a copy unless a person's request,
// which counts once, makes it the successor of the lineage that is returned. With no request it leaves no newer
// backups behind.
func (c Catalog) Found(request member.Restore, seed Seed) (origin member.Origin, succeeds string, _ error) {
	origin.Descent = member.Copy
	if request.As != "" && !c.Spent(request.ID) {
		origin.Descent, origin.Request = request.As, member.RequestMark(request.ID)
	}
	if newer := c.Newer(seed.From, seed.Point); len(newer) > 0 && (seed.From == nil || !seed.Latest) && origin.Request == "" {
		return origin, "", leftBehind(newer, request)
	}
	if origin.Descent == member.Copy {
		return origin, "", nil
	}
	if seed.From != nil {
		succeeds = seed.From.Lineage
	} else if self, err := c.Choose(); errors.Is(err, ErrEmpty) {
		return origin, "", errors.New("it holds no cluster's backups to be the successor of; remove spec.restoreFrom.as, or correct spec.backup.url")
	} else if succeeds = self.Lineage; err != nil {
		return origin, "", err
	}
	if alive := c.Alive(succeeds, time.Time{}); alive != nil {
		return origin, "", fmt.Errorf("a member was writing to %s at %s, so that cluster may be alive. Stop it; this goes on once it has been silent for %s",
			alive, alive.HeadStored.UTC().Format(time.RFC3339), 2*alive.Head.Beat)
	}
	return origin, succeeds, nil
}

func leftBehind(newer Catalog, request member.Restore) error {
	ask := "set spec.restoreFrom.as to {id: ANY-NEW-NAME, kind: Copy}, or to kind Successor if it is to take that cluster's place"
	if request.As != "" {
		ask = fmt.Sprintf("give spec.restoreFrom.as a new id, since %q has been used", request.ID)
	}
	return fmt.Errorf("it holds backups that this data lacks: %s. To start from the latest, set spec.restoreFrom to that URL alone. To start from this data, %s", newer, ask)
}

// NextEpoch comes after a cluster's own, and after any other of its lineage that the place has.
func (c Catalog) NextEpoch(token member.Token, epoch member.Epoch) member.Epoch {
	lineage := archive.HistoryOf(token, epoch).Lineage
	return epoch.After(token).Beyond(lineage, c.LastEpoch(lineage))
}

// Newer returns the histories that a cluster would leave behind if it were founded on a point of another, which may
// be nil. Any other history that a successor has ended is left behind already.
func (c Catalog) Newer(from *Shelf, point member.Point) (newer Catalog) {
	for _, tip := range c.tips() {
		switch current := c.Current(tip.History); {
		case from != nil && current.History == from.History && current.End() <= point.Revision:
		case from != nil && current.History != from.History && !c.branches(tip.History).lastChange().After(point.Time):
		default:
			newer = append(newer, current)
		}
	}
	// Within the point's own epoch the revisions tell, whatever the clocks say.
	if from != nil && len(newer) == 0 && !c.Current(from.first()).Released && c.undisputed(from.first()).Highest() > point.Revision {
		return Catalog{c.Current(from.first())}
	}
	return newer
}

// Spent reports whether a history has begun at the request.
func (c Catalog) Spent(request string) bool {
	return slices.ContainsFunc(c, func(s *Shelf) bool { return s.Origin.Request == member.RequestMark(request) })
}
