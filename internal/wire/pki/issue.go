package pki

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"time"
)

const (
	caLifetime = 10 * leafLifetime
	// leafLifetime is that of the certificates that Quorate can replace where they are used.
	leafLifetime = 365 * 24 * time.Hour
	// clockSkew is how far back a certificate starts, for machines whose clocks trail the issuer's.
	clockSkew = time.Hour
)

// leaf is a certificate to be issued. One with hosts is good for both ends of a connection, as etcd uses it.
type leaf struct {
	certFile, keyFile string
	issuer            Pair
	commonName        string
	hosts             []string
	lifetime          time.Duration
}

// issueAll adds the leaves to the files.
func issueAll(files Files, now time.Time, leaves ...leaf) (Files, error) {
	for _, l := range leaves {
		pair, err := l.issue(now)
		if err != nil {
			return nil, fmt.Errorf("issue %s: %w", l.certFile, err)
		}
		files[l.certFile], files[l.keyFile] = pair.Cert, pair.Key
	}
	return files, nil
}

func (l leaf) issue(now time.Time) (Pair, error) {
	parent, signer, err := l.issuer.open()
	if err != nil {
		return Pair{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: l.commonName, Organization: []string{"quorate"}},
		NotBefore:   now.Add(-clockSkew),
		NotAfter:    now.Add(min(l.lifetime, parent.NotAfter.Sub(now))),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if len(l.hosts) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	for _, host := range l.hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	key, keyPEM, err := newKey()
	if err != nil {
		return Pair{}, err
	}
	cert, err := sign(template, parent, key.Public(), signer)
	// Clients that trust only the root of a user's intermediate CA need the way there.
	if string(parent.RawIssuer) != string(parent.RawSubject) {
		cert = append(cert, l.issuer.Cert...)
	}
	return Pair{Cert: cert, Key: keyPEM}, err
}

func sign(template, parent *x509.Certificate, subject crypto.PublicKey, signer crypto.Signer) ([]byte, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, subject, signer)
	if err != nil {
		return nil, fmt.Errorf("sign a certificate: %w", err)
	}
	return encodeCert(der), nil
}

func encodeCert(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// newKey encodes as PKCS #8, the only form that Java reads.
func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, fmt.Errorf("make a key: %w", err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, nil, fmt.Errorf("encode a key: %w", err)
	}
	return key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), nil
}

// certificates reads the certificates in PEM, and passes over anything else.
func certificates(data []byte) []*x509.Certificate {
	var certs []*x509.Certificate
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil {
			certs = append(certs, cert)
		}
	}
	return certs
}

// onlyCertificates joins the distinct certificates of a user's files. Those may hold a key too, and the
// result is handed to every client.
func onlyCertificates(files ...[]byte) []byte {
	var joined []byte
	for _, cert := range certificates(bytes.Join(files, []byte("\n"))) {
		if encoded := encodeCert(cert.Raw); !bytes.Contains(joined, encoded) {
			joined = append(joined, encoded...)
		}
	}
	return joined
}

// Expiry is when the first certificate in PEM ends, or an issuer of it that follows there. It is zero if there is none.
func Expiry(data []byte) (end time.Time) {
	var issuer []byte
	for i, cert := range certificates(data) {
		if i == 0 || bytes.Equal(cert.RawSubject, issuer) {
			if issuer = cert.RawIssuer; i == 0 || cert.NotAfter.Before(end) {
				end = cert.NotAfter
			}
		}
	}
	return end
}

// aged reports whether a certificate is past two thirds of its life, or was issued by a clock that ran ahead.
func aged(cert *x509.Certificate, now time.Time) bool {
	return now.Before(cert.NotBefore) || cert.NotAfter.Sub(now) < cert.NotAfter.Sub(cert.NotBefore)/3
}
