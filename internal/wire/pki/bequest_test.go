package pki_test

import (
	"bytes"
	"io"
	"testing"

	"filippo.io/age"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

// inherit passes a bequest on by way of a member of each cluster.
func inherit(t *testing.T, from, to pki.Authority) pki.Authority {
	t.Helper()
	key := must(age.GenerateX25519Identity())
	files := must(from.Member(nil, nil).Bequeathing(&member.Backup{Recipients: []string{key.Recipient().String()}}).Issue(start))
	for name, data := range files {
		if bytes.Contains(data, from[pki.ClientCAKey]) {
			t.Errorf("a member can read the CA's key in %s", name)
		}
	}
	bequest := pki.Bequest(files)
	opened := must(io.ReadAll(must(age.Decrypt(bytes.NewReader(bequest.Data), key))))
	sealed := member.Sealed{Mark: bequest.Mark, Data: must(pki.ForAuthority(must(to.ForMember(nil, nil, start)), opened))}
	if _, err := from.Inherit(sealed); err == nil {
		t.Error("another authority can open what is meant for the heir")
	}
	heir := must(to.Inherit(sealed))
	if !must(heir.Inherit(sealed)).Equal(heir) || heir.Issuance() == to.Issuance() {
		t.Error("an inheritance must change the members' files, and only once")
	}
	return heir
}

func TestAnHeirServesTheOldClientsAndNoOldPeer(t *testing.T) {
	plain, team := must(pki.NewAuthority(start)), userCA("team", nil, nil)
	olds := append(stages(t, must(plain.Rotate(true, start))), plain, must(plain.Bring(team, true, start)))
	fresh := must(pki.NewAuthority(start))
	user := member.User{Name: "app", Password: true}
	for i, old := range olds {
		for name, own := range map[string]pki.Authority{"its own CA": fresh, "a user's CA": must(fresh.Bring(team, true, start))} {
			heir := inherit(t, old, own)
			if name == "a user's CA" { // The operator offers it again at every pass.
				heir = must(heir.Bring(team, true, start))
			}
			files, client := must(heir.ForMember(nil, nil, start)), must(old.Client(user, true, pki.Mounted).Issue(start))
			if err := serves(files, files, client); err != nil {
				t.Errorf("old cluster %d, heir with %s: %v", i, name, err)
			}
			if pki.Password(heir[pki.TokenKey], user) != string(client[pki.PasswordFile]) {
				t.Errorf("old cluster %d, heir with %s: the password has changed", i, name)
			}
			if accepts(files, must(old.ForMember(nil, nil, start))) == nil {
				t.Errorf("old cluster %d, heir with %s: an old member is taken for a peer", i, name)
			}
		}
	}
	if rotation := inherit(t, plain, must(fresh.Bring(team, true, start))).Rotation(); !rotation.NeedsConsent {
		t.Errorf("no rotation leads to the user's CA: %+v", rotation)
	}
}

func TestAWrongRecipientStopsNoRenewal(t *testing.T) {
	request := must(pki.NewAuthority(start)).Member(nil, nil)
	if wrong := request.Bequeathing(&member.Backup{Recipients: []string{"age1mistyped"}}); wrong.Fingerprint() != request.Fingerprint() {
		t.Error("the request has changed")
	} else if files := must(wrong.Issue(start)); files[pki.BequestFile] != nil {
		t.Error("there is a bequest")
	}
}
