package pki_test

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

const (
	asClient = x509.ExtKeyUsageClientAuth
	asServer = x509.ExtKeyUsageServerAuth
)

// accepts checks all that a member which has loaded one set of files is shown by a member with another.
func accepts(loaded, shown pki.Files) error {
	return errors.Join(
		verify(loaded[pki.PeerCACert], shown[pki.PeerCert], shown[pki.PeerKey], asServer, start),
		verify(loaded[pki.PeerCACert], shown[pki.PeerCert], shown[pki.PeerKey], asClient, start),
		verify(loaded[pki.PeerCACert], shown[pki.DialCert], shown[pki.DialKey], asClient, start),
	)
}

// serves checks both ends of a client's handshake with an etcd that has loaded some files and shows others.
func serves(loaded, shown, client pki.Files) error {
	return errors.Join(
		verify(client[pki.CACert], shown[pki.ServerCert], shown[pki.ServerKey], asServer, start),
		verify(loaded[pki.ClientCACert], client[pki.TLSCert], client[pki.TLSKey], asClient, start),
	)
}

func TestNeighbouringPhasesWorkTogether(t *testing.T) {
	before := must(pki.NewAuthority(start))
	oldPeers := userCA("old peers", nil, nil)
	for name, begun := range map[string]pki.Authority{
		"both CAs":              must(before.Rotate(true, start)),
		"the peer CA":           must(before.Rotate(false, start)),
		"a user's intermediate": must(before.Bring(userCA("team", userCA("company", nil, nil), nil), false, start)),
		"an adopted cluster's":  must(before.Adopting(pki.Files{pki.PeerCACert: oldPeers[pki.TLSCert], pki.PeerCAKey: oldPeers[pki.TLSKey]}, start)),
	} {
		all := stages(t, begun)
		if !begun.Rotation().OldPeerCA { // No member has started before an adoption's.
			all = slices.Insert(all, 0, before)
		}
		for i := 1; i < len(all); i++ {
			earlier, later := memberFiles(all[i-1], start), memberFiles(all[i], start)
			err := errors.Join(accepts(earlier, later), accepts(later, earlier))
			for _, a := range all[i-1 : i+1] {
				client := must(a.ForClient("app", start))
				// etcd shows new certificates at once, and trusts new CAs only when it restarts.
				err = errors.Join(err, serves(earlier, earlier, client), serves(earlier, later, client), serves(later, later, client))
			}
			// The agent reaches its own etcd with the CAs that both loaded together.
			err = errors.Join(err, serves(earlier, later, pki.Files{pki.CACert: earlier[pki.ClientCACert], pki.TLSCert: later[pki.RootCert], pki.TLSKey: later[pki.RootKey]}))
			if err != nil {
				t.Errorf("%s, from %q to %q: %v", name, all[i-1].Rotation().Phase, all[i].Rotation().Phase, err)
			}
		}
	}
}

func TestClientsThatDoNotReloadLastUntilConsent(t *testing.T) {
	before := must(pki.NewAuthority(start))
	client, stranger := must(before.ForClient("app", start)), memberFiles(before, start)
	for _, a := range stages(t, must(before.Rotate(true, start))) {
		files, phase := memberFiles(a, start), a.Rotation().Phase
		kept := phase == member.Trusting || phase == member.Reissuing
		if err := serves(files, files, client); (err == nil) != kept {
			t.Errorf("in phase %q an old client gets %v", phase, err)
		}
		if err := accepts(files, stranger); (err == nil) != kept {
			t.Errorf("in phase %q an old peer gets %v", phase, err)
		}
	}
}

func TestConsentComesAfterClientsHaveNewFiles(t *testing.T) {
	before := must(pki.NewAuthority(start))
	all := stages(t, must(before.Rotate(true, start)))
	for _, a := range []pki.Authority{before, all[0]} {
		if _, err := a.Consent(); err == nil {
			t.Errorf("consent is taken in phase %q", a.Rotation().Phase)
		}
	}
	if !all[1].Rotation().NeedsConsent || must(all[1].Consent()).Rotation().NeedsConsent {
		t.Error("consent changes nothing")
	}
	if _, err := all[1].Rotate(true, start); !errors.Is(err, pki.ErrRotating) {
		t.Errorf("a second rotation gives %v", err)
	}
}

func TestAdvanceCountsOnce(t *testing.T) {
	trusting := must(must(pki.NewAuthority(start)).Rotate(true, start))
	reissuing := trusting.Advance(trusting.Issuance())
	if !reissuing.Advance(trusting.Issuance()).Equal(reissuing) {
		t.Error("a late step advances again")
	}
	if trusting.Reissued().Issuance() == reissuing.Issuance() {
		t.Error("two changes that raced have one stage, so a host could keep the one that lost")
	}
}

func TestIntermediateAdmitsNothingElseOfItsRoot(t *testing.T) {
	root := userCA("company", nil, nil)
	bring := func(name string) pki.Authority {
		return must(must(pki.NewAuthority(start)).Bring(userCA(name, root, nil), true, start))
	}
	ours := bring("ours")
	files, client := memberFiles(ours, start), must(ours.ForClient("app", start))
	if client[pki.CACert] = root[pki.TLSCert]; serves(files, files, client) != nil {
		t.Errorf("a client that trusts only the root gets %v", serves(files, files, client))
	}
	if serves(files, files, must(bring("another team's").ForClient(member.Root, start))) == nil {
		t.Error("a sibling CA can name etcd's root user")
	}
}

func TestBroughtKeyReachesNobody(t *testing.T) {
	ca := userCA("team", userCA("company", nil, nil), nil)
	ca[pki.TLSCert] = slices.Concat(ca[pki.TLSKey], ca[pki.TLSCert])
	ca[pki.CACert] = slices.Concat(ca[pki.CACert], ca[pki.TLSKey])
	a := must(must(pki.NewAuthority(start)).Bring(ca, true, start))
	for _, files := range []pki.Files{memberFiles(a, start), must(a.ForClient("app", start))} {
		for name, data := range files {
			if bytes.Contains(data, ca[pki.TLSKey]) {
				t.Errorf("%s holds the CA's key", name)
			}
		}
	}
	if !must(a.Bring(ca, false, start)).Equal(a) {
		t.Error("bringing the same CA again changes the authority")
	}
}

func TestUnfitCAIsRefused(t *testing.T) {
	for _, c := range []struct {
		says string
		edit func(*x509.Certificate)
	}{
		{"is not a CA", func(c *x509.Certificate) { c.IsCA, c.KeyUsage = false, 0 }},
		{"expired on", func(c *x509.Certificate) { c.NotAfter = start.Add(-1) }},
		{"not yet valid", func(c *x509.Certificate) { c.NotBefore = start.Add(day) }},
		{"localhost", func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"example.com"} }},
		{"incompatible key usage", func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{asServer} }},
		{"cannot sign", func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageDigitalSignature }},
	} {
		_, err := must(pki.NewAuthority(start)).Bring(userCA("team", nil, c.edit), false, start)
		if !strings.Contains(fmt.Sprint(err), c.says) {
			t.Errorf("got %v, want %q", err, c.says)
		}
	}
}

func TestRevertingABroughtCAEndsItsRotation(t *testing.T) {
	first, second := userCA("first", nil, nil), userCA("second", nil, nil)
	before := must(must(pki.NewAuthority(start)).Bring(first, true, start))
	trusting := must(before.Bring(second, false, start))
	if _, err := trusting.Bring(userCA("third", nil, nil), false, start); !errors.Is(err, pki.ErrRotating) {
		t.Errorf("a third CA gives %v", err)
	}
	back := must(trusting.Bring(first, false, start))
	if back.Rotation().Phase != "" || back.Serial() <= trusting.Serial() || must(pki.Inspect(memberFiles(back, start))).Trust != must(pki.Inspect(memberFiles(before, start))).Trust {
		t.Errorf("after the revert it is at %+v", back.Rotation())
	}
	reissuing := trusting.Advance(trusting.Issuance())
	if !must(reissuing.Bring(first, false, start)).Equal(reissuing) {
		t.Error("a CA that has issued clients' certificates is dropped with no consent")
	}
}
