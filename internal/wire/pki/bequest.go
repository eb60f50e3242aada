package pki

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/hpke"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"filippo.io/age"

	"quorate.dev/quorate/internal/core/member"
)

// What clients rely on passes from one authority to the next in two steps. As a bequest, encrypted to the backups'
// recipients, it goes by way of a member into the store. A member of the new cluster opens that, and encrypts it to
// its own peer CA, so that only the new authority can read it in that member's reports.
//
// The peer CA is left out. No client needs it, and the old cluster's machines must have no way into the new one.

const (
	// BequestFile is a member's copy of the bequest, as a member.Sealed.
	BequestFile = "bequest"
	// inheritedEntry has the mark of the bequest that an authority has taken up.
	inheritedEntry = "inherited"
	// displacedPrefix keeps what an inheritance has replaced. It may have been the only copy of a CA that clients use.
	displacedPrefix = "displaced-"
	// inheritanceInfo keeps this use of the peer CA's key apart from any other.
	inheritanceInfo = "quorate inheritance"
)

// bequeathed is the clients' CA, the key that passwords come from, and how far a rotation of that CA has come.
func (a Authority) bequeathed() []byte {
	names := []string{ClientCACert, ClientCAKey, TokenKey}
	if _, rotating := a.next(clients); rotating {
		names = append(names, nextPrefix+ClientCACert, nextPrefix+ClientCAKey, phaseEntry, confirmedEntry, abandonedEntry)
	}
	entries := map[string]string{}
	for _, name := range names {
		if a[name] != nil {
			entries[name] = string(a[name])
		}
	}
	encoded, _ := json.Marshal(entries) //nolint:errchkjson // Strings always encode.
	return encoded
}

// Bequeathing adds the bequest to a member's files, if the backups are encrypted.
func (r Request) Bequeathing(backup *member.Backup) Request {
	if backup != nil {
		// The writer of backups reports a recipient that is wrong, which must not keep certificates from being renewed.
		r.heirs = strings.Join(backup.Recipients, "\n")
		if _, err := age.ParseRecipients(strings.NewReader(r.heirs)); err != nil {
			r.heirs = ""
		}
	}
	return r
}

func (r Request) bequestMark() string { return digest(r.authority.bequeathed(), []byte(r.heirs)) }

func (r Request) sealBequest() ([]byte, error) {
	recipients, err := age.ParseRecipients(strings.NewReader(r.heirs))
	if err != nil {
		return nil, err
	}
	var sealed bytes.Buffer
	plain, err := age.Encrypt(&sealed, recipients...)
	if err != nil {
		return nil, fmt.Errorf("encrypt the clients' CA for the backups: %w", err)
	}
	_, err = plain.Write(r.authority.bequeathed())
	if err = errors.Join(err, plain.Close()); err != nil {
		return nil, err
	}
	return json.Marshal(member.Sealed{Mark: member.Digest(r.bequestMark()), Data: sealed.Bytes()})
}

// Bequest is zero if the member has none.
func Bequest(source Source) (sealed member.Sealed) {
	if data, err := source.Read(BequestFile); err != nil || json.Unmarshal(data, &sealed) != nil {
		return member.Sealed{}
	}
	return sealed
}

// ForAuthority encrypts an opened bequest to the authority that a member's files come from.
func ForAuthority(source Source, bequeathed []byte) ([]byte, error) {
	data, err := source.Read(PeerCACert)
	if err != nil {
		return nil, err
	}
	for _, cert := range certificates(data) {
		if public, ok := cert.PublicKey.(*ecdsa.PublicKey); ok {
			point, err := public.ECDH()
			if err != nil {
				return nil, err
			}
			key, err := hpke.NewDHKEMPublicKey(point)
			if err != nil {
				return nil, err
			}
			return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(inheritanceInfo), bequeathed)
		}
	}
	return nil, fmt.Errorf("%s holds no CA of Quorate's", PeerCACert)
}

// unseal undoes ForAuthority. During a rotation, the member may have had either CA.
func (a Authority) unseal(sealed []byte) ([]byte, error) {
	next, _ := a.next(peers)
	for _, ca := range []Pair{a.current(peers), next} {
		_, signer, _ := ca.open()
		if private, ok := signer.(*ecdsa.PrivateKey); ok {
			secret, err := private.ECDH()
			if err != nil {
				return nil, err
			}
			key, err := hpke.NewDHKEMPrivateKey(secret)
			if err != nil {
				return nil, err
			}
			if plain, err := hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), []byte(inheritanceInfo), sealed); err == nil {
				return plain, nil
			}
		}
	}
	return nil, errors.New("it was encrypted for other CAs than this cluster has now; delete the cluster, and make it again")
}

// Inherit takes up a bequest, before the cluster is founded. Where the user has brought another CA for clients, a
// rotation then leads there, so that the old clients are not turned away until a person says so.
func (a Authority) Inherit(inheritance member.Sealed) (Authority, error) {
	if a.Rotation().Inherited == inheritance.Mark {
		return a, nil
	}
	var entries map[string]string
	plain, err := a.unseal(inheritance.Data)
	if err == nil {
		err = json.Unmarshal(plain, &entries)
	}
	left := Authority{}
	for name, text := range entries {
		left[name] = []byte(text)
	}
	if err == nil {
		_, _, err = left.current(clients).open()
	}
	if err != nil {
		return nil, fmt.Errorf("take up the clients' CA from the backups: %w", err)
	}
	own, next := a.signer(clients, member.Trusting), a.withoutNextClientCA()
	delete(next, confirmedEntry)
	next.set(displacedPrefix, clients, a.current(clients))
	next[displacedPrefix+TokenKey] = a[TokenKey]
	next[TokenKey], next[inheritedEntry] = left[TokenKey], []byte(inheritance.Mark)
	next.set("", clients, left.current(clients))
	switch coming, rotating := left.next(clients); {
	case rotating:
		next.set(nextPrefix, clients, coming)
		next[phaseEntry] = left[phaseEntry]
		for _, name := range []string{confirmedEntry, abandonedEntry} {
			if left[name] != nil {
				next[name] = left[name]
			}
		}
	case own.sameAs(left.current(clients)): // The same CA, and perhaps renewed since.
		next.set("", clients, own)
	case !own.ours():
		next.set(nextPrefix, clients, own)
		next[phaseEntry] = []byte(member.Trusting)
	}
	return next, nil
}
