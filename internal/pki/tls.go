package pki

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
)

// Source reads credential files by name. Leaves are read at each handshake, so they can be replaced
// with no restart.
type Source interface {
	Read(name string) ([]byte, error)
}

// Dir is a directory of credential files.
type Dir string

// Read implements Source.
func (d Dir) Read(name string) ([]byte, error) { return os.ReadFile(filepath.Join(string(d), name)) }

// Read implements Source.
func (f Files) Read(name string) ([]byte, error) {
	if data, ok := f[name]; ok {
		return data, nil
	}
	return nil, fmt.Errorf("%s: %w", name, os.ErrNotExist)
}

// AgentTLS is for both ends of the agent's API.
func AgentTLS(source Source) (*tls.Config, error) {
	config, err := mutual(source, PeerCACert, PeerCert, PeerKey)
	if err != nil {
		return nil, err
	}
	config.ServerName = AgentHost
	config.MinVersion = tls.VersionTLS13
	return config, nil
}

// RootTLS is for an agent's connection to its own etcd.
func RootTLS(source Source) (*tls.Config, error) {
	return mutual(source, ClientCACert, RootCert, RootKey)
}

// ClientTLS is for an application's connection to the cluster.
func ClientTLS(source Source) (*tls.Config, error) {
	return mutual(source, CACert, TLSCert, TLSKey)
}

func mutual(source Source, caName, certName, keyName string) (*tls.Config, error) {
	bundle, err := source.Read(caName)
	if err != nil {
		return nil, fmt.Errorf("read the trusted CA: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("%s holds no PEM certificate", caName)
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

func loadLeaf(source Source, certName, keyName string) (*tls.Certificate, error) {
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
