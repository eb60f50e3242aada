package catalog

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/core/member"
)

// ClaimLife is how long a claim keeps a failover out, where its maker has yet to write any backups.
const ClaimLife = 5 * time.Minute

// Claims are those that one store has on one epoch. The last counts.
type Claims []archive.Claim

// Lost is the error for a promotion that another has come before.
func Lost(to archive.Claim) error {
	return fmt.Errorf("another site has been promoted, or has called the demotion off: it claimed epoch %d at %s", to.Epoch, to.At.UTC().Format(time.RFC3339))
}

// Allow says why a site must not add a claim. Only a failover passes over another's, and only once that is old: its
// site may have died before it served.
func (c Claims) Allow(site member.HistoryID, aim member.Aim, now time.Time) error {
	if len(c) == 0 {
		return nil
	}
	switch last := c[len(c)-1]; {
	case last.Site == site || aim.Token == "" && now.Sub(last.At) > ClaimLife:
		return nil
	case aim.Token == "":
		return fmt.Errorf("%w. If that site is gone too, fail over again after %s", Lost(last), last.At.Add(ClaimLife).UTC().Format(time.RFC3339))
	default:
		return Lost(last)
	}
}

// Succession is all that a standby knows of the epochs before the one that it is to begin.
type Succession struct {
	Following member.Following
	// Copy is the epoch of its data, and Secrets the newest that it has read, if any.
	Copy    archive.History
	Secrets archive.Secrets
	Stores  []Catalog
	Claims  Claims
}

// Next returns an epoch that comes after them all, and those that it must fence before it serves.
func (s Succession) Next() (next member.Epoch, ended []member.HistoryID) {
	if s.Following.Demoted {
		next = next.Ending(s.Following.Token, s.Following.Epoch)
	}
	if s.Secrets.Token != "" {
		next = next.Ending(s.Secrets.Token, s.Secrets.Epoch)
	}
	last, ended := s.Copy.Epoch, []member.HistoryID{s.Copy.ID}
	for _, claim := range s.Claims {
		// Of a site's own attempts only one is recorded, and it may be the earlier.
		if last = max(last, claim.Epoch); claim.Site != s.Following.Token.History() {
			ended = append(ended, claim.History)
		}
	}
	for _, held := range s.Stores {
		for _, shelf := range held.only(func(shelf *Shelf) bool { return shelf.Lineage == s.Copy.Lineage && shelf.Epoch >= s.Copy.Epoch }) {
			last, ended = max(last, shelf.Epoch), append(ended, shelf.first().ID)
		}
	}
	slices.Sort(ended)
	return next.Beyond(s.Copy.Lineage, max(last, next.Number)), slices.Compact(ended)
}

// CheckToken says why a token is of no use to a standby, given its copy and its stores as last seen. The lineage is
// empty if any will do.
func CheckToken(handover member.Handover, lineage string, have Copy, stores []Catalog) error {
	if lineage != "" && lineage != handover.Lineage {
		return errors.New("the token is of another cluster than this standby follows")
	}
	last := have.Epoch.Epoch
	for _, held := range stores {
		last = max(last, held.LastEpoch(handover.Lineage))
		if tip := held.Current(archive.HistoryIn(handover)); tip != nil && tip.End() > handover.Revision {
			return fmt.Errorf("the token is of revision %d, and the primary has gone on to %d since", handover.Revision, tip.End())
		}
	}
	if last > handover.Epoch {
		return fmt.Errorf("the token is spent: it is of epoch %d, and a site has been promoted to epoch %d since", handover.Epoch, last)
	}
	return nil
}

// Replaced returns the epoch that a failover ends, given the better store's lead, if there is one. The copy may be of an
// earlier epoch, and every rival must claim the same.
func Replaced(aim member.Aim, have Copy, best *Lead) (archive.History, error) {
	latest := have.Epoch
	if best != nil {
		latest = best.Epoch()
	}
	switch {
	case latest == archive.History{}:
		return latest, errors.New("the standby has no copy, and no store with the primary's backups can be read")
	case latest.Epoch != aim.Epoch:
		return latest, fmt.Errorf("the request is to replace epoch %d, and the latest is %d, so another site may have been promoted; look again with `quorate promote --dry-run`", aim.Epoch, latest.Epoch)
	}
	return latest, nil
}
