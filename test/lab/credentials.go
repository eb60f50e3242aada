//go:build linux

package lab

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

func (l *Lab) credential(name string) string { return l.home.run("credentials", name) }

// writeCredentials makes the API server's keys, and one administrator whom
// every component signs in as. Pods get service accounts, under RBAC.
func (l *Lab) writeCredentials() error {
	server := ipv4.address(controlHost)
	names := []string{"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + l.shape.Domain}
	chain, key, err := cert.GenerateSelfSignedCertKey(server, []net.IP{net.ParseIP(l.apiServiceIP())}, names)
	if err != nil {
		return fmt.Errorf("make the API server's certificate: %w", err)
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return fmt.Errorf("make the key for service account tokens: %w", err)
	}
	token := rand.Text()
	kubeconfig := clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			"lab": {Server: "https://" + net.JoinHostPort(server, "6443"), CertificateAuthorityData: chain},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: "admin"}},
		CurrentContext: "lab",
	}
	if err := clientcmd.WriteToFile(kubeconfig, l.Kubeconfig()); err != nil {
		return fmt.Errorf("write the kubeconfig: %w", err)
	}
	return errors.Join(
		writeFile(l.credential("server.crt"), chain),
		writeFile(l.credential("server.key"), key),
		writeFile(l.credential("signing.key"), signingKey),
		writeFile(l.credential("tokens.csv"), []byte(token+",admin,admin,system:masters\n")),
	)
}
