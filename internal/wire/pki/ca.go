package pki

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"
)

// ownCAPrefix starts the Common Name of the CAs that Quorate makes, and so may extend.
const ownCAPrefix = "quorate CA for "

// Pair is a certificate and its private key, in PEM. The certificate may be followed by its chain.
type Pair struct{ Cert, Key []byte }

// newCA makes a CA whose name no other has, so that a bundle of two is never ambiguous.
func newCA(users string, now time.Time) (Pair, error) {
	key, keyPEM, err := newKey()
	if err != nil {
		return Pair{}, err
	}
	cert, err := selfSign(ownCAPrefix+users+" "+strings.ToLower(rand.Text()[:8]), key, now)
	return Pair{Cert: cert, Key: keyPEM}, err
}

func selfSign(name string, key crypto.Signer, now time.Time) ([]byte, error) {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(caLifetime),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA:                  true,
		MaxPathLenZero:        true,
		BasicConstraintsValid: true,
	}
	return sign(template, template, key.Public(), key)
}

func (ca Pair) open() (*x509.Certificate, crypto.Signer, error) {
	parsed, err := tls.X509KeyPair(ca.Cert, ca.Key)
	if err != nil {
		return nil, nil, fmt.Errorf("read the CA: %w", err)
	}
	signer, ok := parsed.PrivateKey.(crypto.Signer)
	if !ok {
		return nil, nil, errors.New("the CA's key cannot sign")
	}
	return parsed.Leaf, signer, nil
}

// check says why a user's CA cannot be used.
func (ca Pair) check(now time.Time) error {
	switch cert, _, err := ca.open(); {
	case err != nil:
		return err
	case !cert.IsCA:
		return fmt.Errorf("the certificate %q is not a CA; give one that may sign others", cert.Subject)
	case now.After(cert.NotAfter):
		return fmt.Errorf("the CA %q expired on %s; renew it", cert.Subject, cert.NotAfter.Format(time.DateOnly))
	}
	return nil
}

// try says why a certificate that the CA issues for the hosts would be refused. Every member's changes at
// once, so a CA whose names or uses are constrained must be found out before it issues any.
func (ca Pair) try(hosts []string, now time.Time) error {
	pair, err := leaf{issuer: ca, hosts: hosts, lifetime: leafLifetime}.issue(now)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.anchor())
	for _, use := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		if _, err := certificates(pair.Cert)[0].Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{use}}); err != nil {
			return fmt.Errorf("the CA must be able to vouch for servers and clients named %s; give one that can: %w", strings.Join(hosts, ", "), err)
		}
	}
	return nil
}

// ours reports whether Quorate made the CA.
func (ca Pair) ours() bool {
	certs := certificates(ca.Cert)
	return len(certs) > 0 && strings.HasPrefix(certs[0].Subject.CommonName, ownCAPrefix)
}

// extended signs an aged CA of Quorate's again with the same key, which keeps all that it issued valid.
// It returns nil if there is nothing to do.
func (ca Pair) extended(now time.Time) []byte {
	certs := certificates(ca.Cert)
	if len(certs) == 0 || !aged(certs[0], now) || !ca.ours() {
		return nil
	}
	_, signer, err := ca.open()
	if err != nil {
		return nil
	}
	cert, _ := selfSign(certs[0].Subject.CommonName, signer, now)
	return cert
}

// sameAs reports whether each CA vouches for what the other has issued.
func (ca Pair) sameAs(other Pair) bool {
	a, b := certificates(ca.Cert), certificates(other.Cert)
	return len(a) > 0 && len(b) > 0 && bytes.Equal(a[0].RawSubject, b[0].RawSubject) && bytes.Equal(a[0].RawSubjectPublicKeyInfo, b[0].RawSubjectPublicKeyInfo)
}

// anchor is the CA without its chain. Trusting the chain would admit all else that its root has issued.
func (ca Pair) anchor() []byte {
	if first, _ := pem.Decode(ca.Cert); first != nil {
		return encodeCert(first.Bytes)
	}
	return nil
}
