package pki_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/pki"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

var start = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func memberFiles(a pki.Authority, at time.Time) pki.Files {
	return must(a.ForMember([]string{"db.example"}, []string{"10.0.0.1"}, at))
}

// verify is what the other end of a handshake does with a certificate and its chain.
func verify(trusted, cert, key []byte, use x509.ExtKeyUsage, at time.Time) error {
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return err
	}
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: at, KeyUsages: []x509.ExtKeyUsage{use}}
	options.Roots.AppendCertsFromPEM(trusted)
	for _, der := range pair.Certificate[1:] {
		options.Intermediates.AddCert(must(x509.ParseCertificate(der)))
	}
	_, err = pair.Leaf.Verify(options)
	return err
}

// userCA makes a CA as a user's own tools would. With no parent it is a root.
func userCA(name string, parent pki.Files, edit func(*x509.Certificate)) pki.Files {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: start.Add(-day), NotAfter: start.Add(2 * year),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	if edit != nil {
		edit(template)
	}
	issuer, signer := template, any(key)
	if parent != nil {
		pair := must(tls.X509KeyPair(parent[pki.TLSCert], parent[pki.TLSKey]))
		issuer, signer = pair.Leaf, pair.PrivateKey
	}
	return pki.Files{
		pki.TLSCert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), signer))}),
		pki.TLSKey:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}),
		pki.CACert:  parent[pki.TLSCert],
	}
}

// stages lists an authority in each phase of the rotation that it has begun, and after it.
func stages(t *testing.T, a pki.Authority) []pki.Authority {
	t.Helper()
	all := []pki.Authority{a}
	for _, phase := range []member.Phase{member.Reissuing, member.Dropping, ""} {
		if a = a.Advance(a.Issuance()); a.Rotation().Phase != phase {
			t.Fatalf("the phase is %q, want %q", a.Rotation().Phase, phase)
		}
		all = append(all, a)
	}
	return all
}

func TestACredentialFileOverTheLimitIsRefusedByName(t *testing.T) {
	dir := pki.Dir(t.TempDir())
	if err := dir.Write(pki.Files{"fits": make([]byte, 256<<10), "over": make([]byte, 256<<10+1)}); err != nil {
		t.Fatal(err)
	}
	if _, err := dir.Read("fits"); err != nil {
		t.Error(err)
	}
	if _, err := dir.Read("over"); err == nil || !strings.Contains(err.Error(), "256 KiB") {
		t.Errorf("got %v", err)
	}
}
