package cli

import (
	"errors"
	"os"
	"strings"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
)

const unknownLogin = "auth is on and not by the spec, so Quorate has no password for clients"

// lacksLogin reports whether root's files are not enough for a client.
func lacksLogin(c *v1alpha1.EtcdCluster) bool {
	_, byHand := summary.Warned(c.Status, summary.AuthByHand)
	return byHand && c.Spec.TLS.TakesPlaintext()
}

// loginByHand takes etcdctl's variables where root's files are not enough, and is nil otherwise.
func loginByHand(c *v1alpha1.EtcdCluster, handle cluster.Handle) (pki.Source, error) {
	if !lacksLogin(c) {
		return nil, nil
	}
	if _, onHosts := handle.(*hostdir.Handle); !onHosts {
		return nil, errors.New(unknownLogin + ", and a drill has none to send traffic with; use `quorate restart`, or set spec.auth.enabled to true, which replaces root's password")
	}
	user, password, joined := strings.Cut(os.Getenv("ETCDCTL_USER"), ":")
	if !joined {
		password = os.Getenv("ETCDCTL_PASSWORD")
	}
	if user == "" {
		return nil, errors.New(unknownLogin + "; set ETCDCTL_USER and ETCDCTL_PASSWORD, as for etcdctl")
	}
	return pki.Files{pki.Username: []byte(user), pki.PasswordFile: []byte(password)}, nil
}
