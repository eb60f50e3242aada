package hosts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/wire/pki"
)

// renewalCheck is how often a host looks at its certificates with no news. It also catches a clock that was set.
const renewalCheck = time.Minute

// Certificates is what a host's CertDir holds besides the authority. The record may be nil.
func Certificates(authority pki.Authority, config member.Config, record *Record) pki.Request {
	own := []string{config.Address.Host}
	names := slices.Concat(own, config.Names)
	if record != nil {
		names = append(names, record.ExtraNames...)
	}
	return authority.Member(names, own)
}

// Provision brings a host's certificates up to date with the record, and renews those that have aged.
// It needs no other host, so a cluster that was off until they expired starts all the same.
func Provision(config member.Config, record *Record, now time.Time) error {
	dir := pki.Dir(config.CertDir)
	var offered pki.Authority
	if record != nil {
		offered = record.Authority
	}
	authority, err := dir.Refresh(offered, now)
	if err != nil {
		return err
	}
	return dir.Provide(Certificates(authority, config, record), now)
}

// SetAuthority stores changed CAs, which every host then takes up.
func (r *Record) SetAuthority(authority pki.Authority) {
	r.Authority, r.Rotation = authority, authority.Rotation()
}

// AdvanceRotation implements coordinate.Platform.
func (p *Platform) AdvanceRotation(ctx context.Context, step plan.AdvanceRotation) error {
	_, err := p.Update(ctx, func(record *Record) error {
		return record.UpdateAuthority(p.Credentials, func(a pki.Authority) (pki.Authority, error) { return a.Advance(step.Reached), nil })
	})
	return err
}

// UpdateAuthority changes the record's CAs or, until it has any, those that the cluster was made with.
func (r *Record) UpdateAuthority(original pki.Dir, update func(pki.Authority) (pki.Authority, error)) (err error) {
	current := r.Authority
	if current == nil {
		if current, err = original.Authority(); err != nil {
			return err
		}
	}
	next, err := update(current)
	if err == nil && !next.Equal(current) {
		r.SetAuthority(next)
	}
	return err
}

// follow keeps the host in step with what the record says besides the template.
func (n *Node) follow(ctx context.Context, seed *Record) {
	var said string
	for {
		err := n.takeUp(seed)
		if err != nil && err.Error() != said {
			said = err.Error()
			n.log.Error("the certificates are not up to date", "error", err)
		}
		select {
		case <-n.accepted:
		case <-time.After(renewalCheck):
		case <-ctx.Done():
			return
		}
	}
}

func (n *Node) takeUp(seed *Record) error {
	record := cmp.Or(n.keeper.copy().Record, seed)
	if record != nil {
		n.agent.Expect(record.Founding.Template(record.Template).Adoption)
	}
	defer n.agent.InspectCertificates()
	return Provision(n.config, record, time.Now())
}

// ProvisionAtStart is Provision with the newest record on the host, before the agent reads any certificate.
func ProvisionAtStart(config member.Config) error {
	known, _ := ReadCopy(config.RecordFile) // Without a record, the host's own files will do.
	if held, _ := ReadCopy(RecordPath(config.DataDir)); held.Supersedes(known) {
		known = held
	}
	return Provision(config, known.Record, time.Now())
}
