package follower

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

// heir is what the primary has left for a successor.
type heir struct {
	// key is that of the object which was last read.
	key         string
	secrets     archive.Secrets
	bequeathed  bool
	inheritance member.Sealed
}

// readSecrets takes the newest, whatever the delay: clients have the credentials that came last.
func (f *Follower) readSecrets(from offer) error {
	keys := from.Secrets(from.lead.Tip.Lineage)
	if len(keys) == 0 || keys[len(keys)-1] == f.heir.key {
		return nil
	}
	next := heir{key: keys[len(keys)-1]}
	var err error
	if next.secrets, err = repo.ReadNote[archive.Secrets](from.reads, from.Repo, next.key); err != nil {
		return err
	}
	if bequest := next.secrets.Bequest; bequest.Mark == "" {
		next.bequeathed, next.inheritance = f.heir.bequeathed, f.heir.inheritance
	} else if opened, err := from.Decrypt(bequest.Data); err != nil {
		return fmt.Errorf("the clients' CA and passwords cannot be decrypted: %w; add the key to age.key", err)
	} else if next.inheritance, err = f.Inherit(bequest.Mark, opened); err != nil {
		return err
	} else {
		next.bequeathed = true
	}
	next.secrets.Bequest = member.Sealed{}
	if f.heir = next; f.replica == nil {
		return nil
	}
	f.replica.Notes.Secrets = f.heir.secrets
	return f.replica.Commit()
}

// describe makes the report. why is the reason that a store has nothing to follow, and failure that of the last step.
func (f *Follower) describe(sights []sight, offers []offer, why, failure error) {
	have := f.copy()
	r := member.StandbyReport{
		HasCopy: f.replica != nil, Building: f.builder.busy(), Resting: f.resting(offers), Copy: have.Point, Epoch: have.Epoch.Epoch, Latest: have.Point,
		Delay: f.duty.Delay, Pulse: member.PulseUnknown, HeardAt: f.report.HeardAt, HasCredentials: f.heir.bequeathed, Inheritance: f.heir.inheritance, Reached: f.target.Reached,
	}
	if f.replica != nil {
		r.Proven, r.Minor, r.Renewing = f.replica.Notes.Proven, f.replica.Minor(), r.Building && f.builder.renews
	}
	unread, pending := f.Stores.Err(), false
	for _, seen := range sights {
		unread, pending = errors.Join(unread, seen.err), pending || seen.at.IsZero()
	}
	if unread != nil {
		r.Unread = unread.Error()
	}
	if len(offers) > 0 {
		f.describePrimary(&r, offers)
	}
	switch {
	case f.proof.differs != nil:
		r.Problem = member.BackupProblem{Reason: member.StandbyDiverged, Message: f.proof.differs.Error()}
	case failure != nil && !errors.Is(failure, catalog.ErrEmpty) && !errors.Is(failure, context.Canceled):
		r.Problem = member.BackupProblem{Reason: member.BackupLogBroken, Message: failure.Error()}
	case len(offers) > 0 || pending:
	case why != nil && !errors.Is(why, catalog.ErrEmpty):
		r.Problem = member.BackupProblem{Reason: member.BackupForeignStore, Message: why.Error()}
	case unread != nil:
		r.Problem = member.BackupProblem{Reason: member.BackupStoreFailing, Message: r.Unread}
	default:
		r.Problem = member.BackupProblem{Reason: member.StandbyNoBackups, Message: "no store has the primary's backups yet; check that it backs up to one of " + f.storeNames()}
	}
	f.report = r
}

func (f *Follower) describePrimary(r *member.StandbyReport, offers []offer) {
	lead, have := offers[0].lead, f.copy()
	head, latest := lead.Tip.Head, lead.Latest()
	r.Epoch, r.Minor = lead.Tip.Epoch, max(r.Minor, head.Minor)
	if latest.Revision > have.Point.Revision || lead.Epoch() != have.Epoch {
		r.Latest = latest
	}
	if r.HasCopy && latest.Revision > have.Point.Revision {
		r.BehindSince = lead.FirstAfter(have)
	}
	demoted := f.duty.Demoted && lead.Epoch() == f.own()
	for _, other := range offers {
		if other.lead.Epoch() != lead.Epoch() {
			continue
		}
		if other.heardAt.After(r.HeardAt) {
			r.HeardAt = other.heardAt
		}
		if other.lead.Tip.Head.At.After(head.At) { // Only one store may have been told of a demotion, or of its end.
			head = other.lead.Tip.Head
		}
	}
	switch {
	case demoted || head.Demoted:
		r.Pulse = member.PulseDemoted
	case time.Since(r.HeardAt) > 2*head.Beat:
		r.Pulse = member.PulseSilent
	case head.At.Sub(latest.Time) >= head.Beat/2:
		r.Pulse = member.PulseIdle
	default:
		r.Pulse = member.PulseActive
	}
}
