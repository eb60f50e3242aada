package pki_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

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

// Every sequence of three edits of tls.ca, with the rotation going as far as it may after each, or one step less.
func TestTheCAsConvergeOnWhatTheSpecSaysAndCutNobodyOffUnasked(t *testing.T) {
	cas := []pki.Files{userCA("a", nil, nil), userCA("b", nil, nil), userCA("c", nil, nil), nil}
	follow := func(a pki.Authority, ca pki.Files) pki.Authority {
		if ca == nil {
			return must(a.Unbring(false, start))
		}
		return must(a.Bring(ca, false, start))
	}
	first := must(must(pki.NewAuthority(start)).Bring(cas[0], true, start))
	for choices := range 8 * 8 * 8 {
		a, clients, wanted := first, []pki.Files{must(first.ForClient("app", start))}, cas[0]
		for rest := choices + 8*8*8; rest > 1; rest /= 8 {
			wanted = cas[rest%4]
			if a = follow(a, wanted); rest%8 >= 4 && a.Rotation().Phase == member.Trusting {
				a = a.Advance(a.Issuance())
			}
			files := memberFiles(a, start)
			clients = append(clients, must(a.ForClient("app", start)))
			for i, client := range clients {
				if err := serves(files, files, client); err != nil || !follow(a, wanted).Equal(a) {
					t.Fatalf("edits %o: the client from edit %d gets %v, or the authority is restless", choices, i, err)
				}
			}
		}
		for a.Rotation().Phase != "" {
			if a.Rotation().Phase == member.Reissuing {
				a = must(a.Consent())
			}
			a = follow(a.Advance(a.Issuance()), wanted)
		}
		for _, ca := range cas[:3] {
			if trusted, named := bytes.Contains(memberFiles(a, start)[pki.ClientCACert], ca[pki.TLSCert]), bytes.Equal(ca[pki.TLSCert], wanted[pki.TLSCert]); trusted != named {
				t.Fatalf("edits %o: a CA is trusted: %t, and named: %t", choices, trusted, named)
			}
		}
	}
}

func TestRevertingABroughtCAThatHasIssuedNothingEndsItsRotation(t *testing.T) {
	first := userCA("first", nil, nil)
	before := must(must(pki.NewAuthority(start)).Bring(first, true, start))
	trusting := must(before.Bring(userCA("second", nil, nil), false, start))
	back := must(trusting.Bring(first, false, start))
	if back.Rotation().Phase != "" || back.Serial() <= trusting.Serial() || must(pki.Inspect(memberFiles(back, start))).Trust != must(pki.Inspect(memberFiles(before, start))).Trust {
		t.Errorf("after the revert it is at %+v", back.Rotation())
	}
}

func TestARootThatEndsBeforeItsIntermediateIsReported(t *testing.T) {
	end := start.Add(day).Truncate(time.Second)
	root := userCA("company", nil, func(c *x509.Certificate) { c.NotAfter = end })
	a := must(must(pki.NewAuthority(start)).Bring(userCA("team", root, nil), true, start))
	if got := must(pki.Inspect(memberFiles(a, start))).Expiries[pki.ServerCert]; !got.Equal(end) {
		t.Errorf("got %s, want %s", got, end)
	}
}

func TestAnAdoptedCAIsTrustedForRaftAlone(t *testing.T) {
	now := time.Now()
	old := must(pki.NewAuthority(now))
	adopting := must(must(pki.NewAuthority(now)).Adopting(pki.Files{pki.PeerCACert: old[pki.PeerCACert], pki.PeerCAKey: old[pki.PeerCAKey]}, now))
	stranger := memberFiles(old, now)
	stranger[pki.PeerCACert] = memberFiles(adopting, now)[pki.PeerCACert]
	outsider := must(pki.AgentTLS(stranger))
	if err := shakeHands(t, pki.ProbeTLS(memberFiles(adopting, now)), must(pki.AgentTLS(memberFiles(old, now)))); err != nil {
		t.Errorf("an old member refuses a new one: %v", err)
	}
	files := pki.Files{} // On hosts a file stays when it is no longer issued.
	for _, a := range stages(t, adopting) {
		earlier := maps.Clone(files)
		maps.Copy(files, memberFiles(a, now))
		agent, coordinator := must(pki.AgentTLS(files)), must(pki.AgentTLS(must(a.ForCoordinator(now))))
		err := errors.Join(shakeHands(t, coordinator, agent), shakeHands(t, agent, agent))
		if len(earlier) > 0 {
			err = errors.Join(err, shakeHands(t, must(pki.AgentTLS(earlier)), agent), shakeHands(t, agent, must(pki.AgentTLS(earlier))))
		}
		if err != nil {
			t.Errorf("in phase %q: %v", a.Rotation().Phase, err)
		}
		if shakeHands(t, outsider, agent) == nil || shakeHands(t, agent, outsider) == nil || shakeHands(t, coordinator, outsider) == nil {
			t.Errorf("in phase %q, a holder of the old CA passes for a coordinator or an agent", a.Rotation().Phase)
		}
	}
}

func shakeHands(t *testing.T, client, server *tls.Config) error {
	listener := must(tls.Listen("tcp", "127.0.0.1:0", server))
	defer listener.Close()
	accepted := make(chan error)
	go func() {
		conn := must(listener.Accept())
		defer conn.Close()
		accepted <- conn.(*tls.Conn).HandshakeContext(t.Context())
	}()
	conn, err := (&tls.Dialer{Config: client}).DialContext(t.Context(), "tcp", listener.Addr().String())
	if err == nil {
		defer conn.Close()
	}
	return errors.Join(err, <-accepted)
}
