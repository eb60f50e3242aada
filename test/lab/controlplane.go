//go:build linux

package lab

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

// idleControllers have nothing to do in the lab, yet would watch or poll.
var idleControllers = []string{
	"certificatesigningrequest-approving-controller",
	"certificatesigningrequest-cleaner-controller",
	"certificatesigningrequest-signing-controller",
	"horizontal-pod-autoscaler-controller",
	"legacy-serviceaccount-token-cleaner-controller",
	"persistentvolume-attach-detach-controller",
	"persistentvolume-expander-controller",
	"replicationcontroller-controller",
	"resourceclaim-controller",
	"ttl-controller",
}

// startControl starts a daemon in the control namespace.
func (l *Lab) startControl(ctx context.Context, name string, argv ...string) error {
	return l.home.daemon(name).Start(ctx, 0, l.home.namespace(Control).Wrap(argv...)...)
}

// startStore starts the API server's own etcd, whose data need not survive the host.
func (l *Lab) startStore(ctx context.Context, etcd string) error {
	return l.startControl(ctx, "etcd", etcd, "--data-dir="+l.home.run("etcd"), "--unsafe-no-fsync", "--log-level=warn")
}

func (l *Lab) admissionFile() string { return l.home.run("admission.json") }

// configureAdmission holds every namespace to the restricted Pod Security level, unless it has a label for another.
func (l *Lab) configureAdmission() error {
	return writeJSON(l.admissionFile(), object{
		"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration",
		"plugins": []object{{"name": "PodSecurity", "configuration": object{
			"apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration",
			"defaults": object{"enforce": "restricted"},
		}}},
	})
}

// StopAPIServer kills the API server. Pods, Services and DNS go on as they were.
func (l *Lab) StopAPIServer(ctx context.Context) error {
	return l.home.daemon(apiServer).Kill(ctx)
}

// StartAPIServer starts the API server, unless it is running, and waits until it is ready.
func (l *Lab) StartAPIServer(ctx context.Context) error {
	if !l.home.daemon(apiServer).Running() {
		err := l.startControl(ctx, apiServer, l.home.tool(apiServer),
			"--advertise-address="+l.families()[0].address(controlHost),
			"--allow-privileged",
			"--authorization-mode=RBAC",
			"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", // as on OpenShift
			"--admission-control-config-file="+l.admissionFile(),
			"--enable-priority-and-fairness=false", // its bookkeeping runs even when idle
			"--etcd-servers=http://127.0.0.1:2379",
			"--kubelet-preferred-address-types=InternalIP",
			"--service-account-issuer=https://kubernetes.default.svc."+l.shape.Domain,
			"--service-account-key-file="+l.credential("signing.key"),
			"--service-account-signing-key-file="+l.credential("signing.key"),
			"--service-cluster-ip-range="+l.eachFamily(func(f family) string { return f.services }),
			"--tls-cert-file="+l.credential("server.crt"),
			"--tls-private-key-file="+l.credential("server.key"),
			"--token-auth-file="+l.credential("tokens.csv"),
		)
		if err != nil {
			return err
		}
	}
	client, err := l.coreClient()
	if err != nil {
		return err
	}
	return await(ctx, "the API server", l.home.daemon(apiServer), func(ctx context.Context) error {
		return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// startControllers runs them without leader election, so they sit out StopAPIServer.
func (l *Lab) startControllers(ctx context.Context) error {
	common := []string{"--kubeconfig=" + l.Kubeconfig(), "--leader-elect=false", "--secure-port=0"}
	if err := l.startControl(ctx, scheduler, append([]string{l.home.tool(scheduler)}, common...)...); err != nil {
		return err
	}
	err := l.startControl(ctx, controllerManager, append([]string{
		l.home.tool(controllerManager),
		"--root-ca-file=" + l.credential("server.crt"),
		"--service-account-private-key-file=" + l.credential("signing.key"),
		"--flex-volume-plugin-dir=" + l.home.run("flexvolume"), // it would make one in the host's /usr
		"--controllers=*,-" + strings.Join(idleControllers, ",-"),
		"--kube-api-qps=200", "--kube-api-burst=400",
	}, common...)...)
	if err != nil {
		return err
	}
	client, err := l.coreClient()
	if err != nil {
		return err
	}
	// Until this exists, pods are refused.
	return await(ctx, "the default service account", l.home.daemon(controllerManager), func(ctx context.Context) error {
		_, err := client.ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func (l *Lab) coreClient() (coreclient.CoreV1Interface, error) {
	config, err := l.RESTConfig()
	if err != nil {
		return nil, err
	}
	client, err := coreclient.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("make a Kubernetes client: %w", err)
	}
	return client, nil
}
