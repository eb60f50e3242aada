package worker

import (
	"context"
	"errors"
	"fmt"

	"quorate.dev/quorate/internal/backup/archive"
	"quorate.dev/quorate/internal/backup/catalog"
	"quorate.dev/quorate/internal/backup/repo"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

// found returns the origin and the epoch of a new cluster, and notes what it inherits.
func (s *session) found(ctx context.Context) (member.Origin, member.Epoch, error) {
	own, held, err := s.ownStore(ctx)
	if err != nil {
		return member.Origin{}, member.Epoch{}, err
	}
	request, seed := s.Task.Restore, catalog.Seed{Point: s.result.Point}
	if own == s.place {
		seed.From, seed.Latest = held.Find(s.from), request.To == member.Point{} && own.Named == archive.History{}
	} else if own != nil {
		defer own.Close()
	}
	if own == nil {
		request.As = "" // With no place of its own, it can only be a copy.
	}
	origin, lineage, err := held.Found(request, seed)
	if err != nil {
		return origin, member.Epoch{}, fmt.Errorf("%s: %w", own.Name, err)
	}
	if origin.Descent == member.Successor {
		epoch, err := s.succeed(ctx, own, held, lineage)
		return origin, epoch, errors.Join(err, s.inherit(ctx, own, held.Secrets(lineage)))
	}
	if held.Highest() > 0 {
		s.note("this cluster is a copy: it backs up beside its source in %s, and changes nothing there", own.Name)
	}
	// A spent request for a successor founds only a copy, but still shows that the clients are to be kept.
	if request.Credentials == member.InheritCredentials || request.As == member.Successor {
		err = s.inherit(ctx, s.place, s.catalog.Secrets(s.from.Lineage))
	} else if request.Credentials == "" && len(s.catalog.Secrets(s.from.Lineage)) > 0 {
		s.note("its clients get a new CA and new passwords, since spec.restoreFrom.credentials is not Inherit")
	}
	return origin, member.Epoch{}, err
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

// succeed returns the epoch that ends every one of a lineage.
func (s *session) succeed(ctx context.Context, own *repo.Repo, held catalog.Catalog, lineage string) (epoch member.Epoch, _ error) {
	for _, key := range held.Secrets(lineage) {
		secrets, err := repo.ReadNote[archive.Secrets](ctx, own, key)
		if err == nil {
			epoch = epoch.Ending(secrets.Token, secrets.Epoch)
		} else if _, unusable := errors.AsType[*repo.Fault](err); !unusable { // A later epoch's may name this one too.
			return epoch, err
		}
	}
	if len(epoch.Former) == 0 {
		s.note("the old members cannot be fenced, since only encrypted backups hold the cluster's secret; wipe their disks before they start again")
	}
	last := held.LastEpoch(lineage)
	s.floor = held.Highest()
	for _, other := range s.stores {
		s.floor, last = max(s.floor, other.Highest()), max(last, other.LastEpoch(lineage))
	}
	return epoch.Beyond(lineage, last), nil
}

// inherit takes only the newest of the secrets, whichever point is restored: clients have the credentials that came
// last, and an earlier CA may have been replaced because it was stolen.
func (s *session) inherit(ctx context.Context, from *repo.Repo, keys []string) (err error) {
	const fresh = "set spec.restoreFrom.credentials to Fresh, and give every client new ones"
	if s.Task.Restore.Credentials == member.FreshCredentials {
		return nil
	}
	var secrets archive.Secrets
	if len(keys) > 0 {
		if secrets, err = repo.ReadNote[archive.Secrets](ctx, from, keys[len(keys)-1]); err != nil {
			return fmt.Errorf("the clients' CA and passwords cannot be read: %w. Mend that, or %s", err, fresh)
		}
	}
	switch {
	case secrets.Bequest.Mark != "":
	case s.Task.Restore.Credentials == member.InheritCredentials:
		return fmt.Errorf("%s does not hold the clients' CA and passwords, which only backups with recipients do; %s", from.Name, fresh)
	default:
		s.note("the backups do not hold the clients' CA and passwords, so unless those were kept elsewhere, every client needs new ones")
		return nil
	}
	bequeathed, err := from.Decrypt(secrets.Bequest.Data)
	if err != nil {
		return fmt.Errorf("the clients' CA and passwords cannot be decrypted: %w. Add the key to age.key, or %s", err, fresh)
	}
	s.result.Inheritance.Mark = secrets.Bequest.Mark
	if s.result.Inheritance.Data, err = pki.ForAuthority(pki.Dir(s.Config.CertDir), bequeathed); err == nil {
		s.note("the clients keep their CA and passwords")
	}
	return err
}
