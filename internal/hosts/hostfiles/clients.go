package hostfiles

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/wire/pki"
)

// These are kubeadm's usual paths, below kubernetesDir.
const (
	kubernetesDir = "/etc/kubernetes/"
	clientCA      = "pki/etcd/ca.crt"
	clientCert    = "pki/apiserver-etcd-client.crt"
	clientKey     = "pki/apiserver-etcd-client.key"
)

// Endpoints are the client URLs of every listed host, by their stable names if they have any.
func Endpoints(document *v1alpha1.EtcdCluster) []string {
	var endpoints []string
	names := StableNames(document, len(document.Spec.Hosts))
	for i, listed := range document.Spec.Hosts {
		address := hostdir.Machine(document.Name, listed).Address
		if names != nil {
			address.Host = names[i]
		}
		endpoints = append(endpoints, address.ClientURL(document.Spec.TLS.Client != v1alpha1.ClientTLSDisabled))
	}
	return endpoints
}

// clientUser is root unless the spec has a user for the API server, so that turning auth on locks it out of nothing.
func clientUser(document *v1alpha1.EtcdCluster) member.UserName {
	const own = "kube-apiserver"
	if slices.ContainsFunc(document.Spec.Auth.Users, func(user v1alpha1.User) bool { return user.Name == own }) {
		return own
	}
	return member.Root
}

// forClients is what a control-plane machine needs, laid out as in /etc/kubernetes.
func forClients(document *v1alpha1.EtcdCluster, authority pki.Authority) (Files, error) {
	files, endpoints := Files{}, Endpoints(document)
	flags := "--etcd-servers=" + strings.Join(endpoints, ",") + "\n"
	external := map[string]any{"endpoints": endpoints}
	if document.Spec.TLS.Client != v1alpha1.ClientTLSDisabled {
		issued, err := authority.ForClient(clientUser(document), time.Now())
		if err != nil {
			return nil, err
		}
		files = Files{clientCA: issued[pki.CACert], clientCert: issued[pki.TLSCert], clientKey: issued[pki.TLSKey]}
		ca, cert, key := kubernetesDir+clientCA, kubernetesDir+clientCert, kubernetesDir+clientKey
		flags += fmt.Sprintf("--etcd-cafile=%s\n--etcd-certfile=%s\n--etcd-keyfile=%s\n", ca, cert, key)
		external["caFile"], external["certFile"], external["keyFile"] = ca, cert, key
	}
	kubeadm, err := toYAML("apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n", map[string]any{"etcd": map[string]any{"external": external}})
	files["kubeadm.yaml"], files["kube-apiserver.flags"] = kubeadm, []byte(flags)
	return files, err
}
