package remote

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/pki"
)

// Connection implements cluster.Handle. It copies the connection Secret into the user's cache directory.
func (h *handle) Connection(ctx context.Context, user member.UserName) (cluster.Connection, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err := h.stored(ctx); err != nil {
		return cluster.Connection{}, err
	}
	var secret corev1.Secret
	if err := h.client.Get(ctx, h.key(h.names.User(user)), &secret); err != nil {
		return cluster.Connection{}, fmt.Errorf("read the connection Secret, which the operator makes: %w", err)
	}
	var service corev1.Service
	if err := h.client.Get(ctx, h.key(h.names.Client()), &service); err != nil {
		return cluster.Connection{}, fmt.Errorf("read the client Service, which the operator makes: %w", err)
	}
	clientTLS := bytes.HasPrefix(secret.Data[manifest.EndpointsKey], []byte("https:"))
	connection := cluster.Connection{Username: string(secret.Data[pki.Username]), Password: string(secret.Data[pki.PasswordFile])}
	hosts := manifest.ExternalHosts(&service)
	if len(hosts) == 0 {
		hosts = []string{"127.0.0.1"}
		connection.Note = fmt.Sprintf("keep this running: kubectl port-forward --namespace %s service/%s %d", h.names.Namespace, service.Name, member.DefaultPort)
	}
	for _, host := range hosts {
		connection.Endpoints = append(connection.Endpoints, member.Address{Host: host, Port: member.DefaultPort}.ClientURL(clientTLS))
	}
	if !clientTLS {
		return connection, nil
	}
	dir, err := saveCredentials(&secret)
	if err != nil {
		return cluster.Connection{}, fmt.Errorf("save the client certificate: %w", err)
	}
	connection.CACert, connection.Cert, connection.Key = filepath.Join(dir, pki.CACert), filepath.Join(dir, pki.TLSCert), filepath.Join(dir, pki.TLSKey)
	return connection, nil
}

func saveCredentials(secret *corev1.Secret) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	// The UID tells apart clusters of one name in several Kubernetes clusters.
	dir := filepath.Join(cache, "quorate", filepath.Base(secret.Name+"-"+string(secret.UID)))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	for _, name := range []string{pki.CACert, pki.TLSCert, pki.TLSKey} {
		if err := maybe.WriteFile(filepath.Join(dir, name), secret.Data[name], 0o600); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// UpdateAuthority implements cluster.Handle.
func (h *handle) UpdateAuthority(ctx context.Context, update func(pki.Authority) (pki.Authority, error)) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return h.platform.UpdateAuthority(ctx, update)
}
