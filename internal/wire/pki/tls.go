package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"time"
)

// Source reads credential files by name. Leaves are read at each handshake, so they can be replaced
// with no restart.
type Source interface {
	Read(name string) ([]byte, error)
}

// Read implements Source.
func (f Files) Read(name string) ([]byte, error) {
	if data, ok := f[name]; ok {
		return data, nil
	}
	return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
}

// AgentTLS is for both ends of the agent's API. It reads the trusted CAs at each handshake too, since an
// agent on a host outlives a rotation.
func AgentTLS(files Source) (*tls.Config, error) {
	source := agentFiles{files}
	config, err := mutual(source, PeerCACert, PeerCert, PeerKey)
	if err != nil {
		return nil, err
	}
	config.ServerName, config.MinVersion = AgentHost, tls.VersionTLS13
	server := config.Clone()
	server.NextProtos = []string{"h2", "http/1.1"}
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		current := server.Clone()
		var err error
		current.ClientCAs, err = loadPool(source, PeerCACert)
		return current, err
	}
	config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if next, err := loadLeaf(source, nextPrefix+PeerCert, nextPrefix+PeerKey); err == nil && request.SupportsCertificate(next) == nil {
			return next, nil
		}
		return loadLeaf(source, PeerCert, PeerKey)
	}
	return ReloadingTrust(config, source, PeerCACert), nil
}

// ReloadingTrust has a client verify config.ServerName against the CAs that the file holds at each handshake.
func ReloadingTrust(config *tls.Config, source Source, caName string) *tls.Config {
	name := config.ServerName
	config.InsecureSkipVerify = true // It turns off only the check against a fixed pool, which this one replaces.
	config.VerifyConnection = func(state tls.ConnectionState) error {
		roots, err := loadPool(source, caName)
		if err != nil {
			return err
		}
		if len(state.PeerCertificates) == 0 || name == "" {
			return errors.New("the server cannot be verified")
		}
		options := x509.VerifyOptions{DNSName: name, Roots: roots, Intermediates: x509.NewCertPool()}
		for _, cert := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(cert)
		}
		_, err = state.PeerCertificates[0].Verify(options)
		return err
	}
	return config
}

// ProbeTLS is for timing a raft port, which may be an adopted member's. A probe sends nothing and reads only the clock,
// so it does not matter who answers.
func ProbeTLS(source Source) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12, InsecureSkipVerify: true,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return loadLeaf(source, DialCert, DialKey)
		},
	}
}

// RootTLS is for an agent's connection to its own etcd.
func RootTLS(source Source) (*tls.Config, error) {
	return mutual(source, ClientCACert, RootCert, RootKey)
}

// BridgeTLS is for the connections that a gate makes for clients with no TLS. Its certificate names nobody.
func BridgeTLS(source Source) (*tls.Config, error) {
	config, err := mutual(source, ClientCACert, ServerCert, ServerKey)
	if err != nil {
		return nil, err
	}
	config.ServerName = localHosts[0]
	return ReloadingTrust(config, source, ClientCACert), nil
}

// ClientTLS is for an application's connection to the cluster.
func ClientTLS(source Source) (*tls.Config, error) {
	return mutual(source, CACert, TLSCert, TLSKey)
}

// OldTLS is for a connection to a member that is being adopted, which may ask for no certificate.
func OldTLS(source Source) (*tls.Config, error) {
	if _, err := source.Read(TLSCert); err == nil {
		return ClientTLS(source)
	}
	pool, err := loadPool(source, CACert)
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: pool}, err
}

func mutual(source Source, caName, certName, keyName string) (*tls.Config, error) {
	pool, err := loadPool(source, caName)
	if err != nil {
		return nil, err
	}
	leaf := func() (*tls.Certificate, error) { return loadLeaf(source, certName, keyName) }
	if _, err := leaf(); err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:           tls.VersionTLS12,
		RootCAs:              pool,
		ClientCAs:            pool,
		ClientAuth:           tls.RequireAndVerifyClientCert,
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return leaf() },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return leaf() },
	}, nil
}

func loadPool(source Source, name string) (*x509.CertPool, error) {
	bundle, err := source.Read(name)
	if err != nil {
		return nil, fmt.Errorf("read the trusted CA: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s holds no PEM certificate", name)
	}
	return pool, nil
}

// loadLeaf looks again at a pair that does not match, since a renewal replaces one file after the other.
func loadLeaf(source Source, certName, keyName string) (*tls.Certificate, error) {
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		pair, err := readLeaf(source, certName, keyName)
		if err == nil || errors.Is(err, fs.ErrNotExist) || pause > 200*time.Millisecond {
			return pair, err
		}
		time.Sleep(pause)
	}
}

func readLeaf(source Source, certName, keyName string) (*tls.Certificate, error) {
	cert, err := source.Read(certName)
	if err != nil {
		return nil, fmt.Errorf("read a certificate: %w", err)
	}
	key, err := source.Read(keyName)
	if err != nil {
		return nil, fmt.Errorf("read a key: %w", err)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("%s and %s: %w", certName, keyName, err)
	}
	return &pair, nil
}
