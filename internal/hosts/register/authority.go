package register

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

// Certificates is what a host's CertDir holds besides the authority. The record may be nil.
func Certificates(authority pki.Authority, config member.Config, record *Record) pki.Request {
	own := []string{config.Address.Host}
	record = cmp.Or(record, &Record{})
	return authority.Member(slices.Concat(own, config.Names, record.ExtraNames), own).Bequeathing(record.Template.Backup)
}

// SetAuthority stores changed CAs, which every host then takes up.
func (r *Record) SetAuthority(authority pki.Authority) {
	r.Authority, r.Rotation = authority, authority.Rotation()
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
