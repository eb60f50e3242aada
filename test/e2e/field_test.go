//go:build e2e && long && linux

package e2e

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/pki"
)

func TestObjectsDeletedByMistakeAreMadeAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before, kept := c.status(), c.remember()
	victim := followers(before)[0]
	c.kubectl("delete", "statefulset/"+victim.Name, "service/"+victim.Name, "secret/"+victim.Name+"-certs",
		"service/"+c.Client(), "secret/"+c.Client(), "pdb/"+c.Policy(), "configmap/"+c.Ledger())
	after := c.await("the member to be back", func(s status) bool { return isReady(s) && len(restarted(before, s)) == 1 })
	if memberNamed(after, victim.Name).ID != victim.ID {
		t.Errorf("%s lost its data: %+v", victim.Name, after)
	}
	c.kubectl("get", "service/"+c.Client(), "secret/"+c.Client(), "pdb/"+c.Policy(), "configmap/"+c.Ledger())
	kept()

	// DNS caches go on handing out the old address.
	address := get[corev1.Service](c, victim.Name).Spec.ClusterIP
	c.kubectl("delete", "service/"+victim.Name)
	c.kubectl("wait", "--for=create", "service/"+victim.Name)
	if again := get[corev1.Service](c, victim.Name).Spec.ClusterIP; again != address {
		t.Errorf("the Service moved from %s to %s", address, again)
	}
}

func TestEveryPeerHasANameBeforeAnyPodCanLookItUp(t *testing.T) {
	t.Parallel()
	c := newNamespace(t)
	sets, err := kube.Watch(t.Context(), &appsv1.StatefulSetList{}, client.InNamespace(c.Namespace))
	must(t, err)
	defer sets.Stop()
	c.apply("")
	c.awaitReady()
	first, made := (<-sets.ResultChan()).Object.(*appsv1.StatefulSet)
	if !made {
		t.Fatal("the watch told of no StatefulSet")
	}
	// The lab keeps both kinds in one etcd, so their versions are in one order.
	var services corev1.ServiceList
	must(t, kube.List(t.Context(), &services, client.InNamespace(c.Namespace), client.HasLabels{manifest.LabelMember},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: first.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact}}))
	if len(services.Items) != 3 {
		t.Errorf("%d members had a Service when the StatefulSet %s was made", len(services.Items), first.Name)
	}
}

func TestASyncOfTheSameSpecChangesNothing(t *testing.T) {
	t.Parallel()
	const spec = "replicas: 1, etcd: {flags: {snapshot-count: 20000}}"
	c := newCluster(t, spec)
	versions := func() string {
		return c.kubectl("get", "secrets,services,pods", "-o", "jsonpath={range .items[*]}{.metadata.name}={.metadata.resourceVersion} {end}")
	}
	before := versions()
	_, err := c.tryApply(c.document(spec), "--server-side", "--force-conflicts", "--field-manager=gitops")
	must(t, err)
	c.apply(`replicas: 1, version: v3.7.4, etcd: {flags: {--snapshot-count: "20000"}}`)
	c.awaitReady()
	if after := versions(); after != before {
		t.Errorf("the objects went from\n%s\nto\n%s", before, after)
	}
}

func TestEveryNameOfTheServiceIsInTheCertificate(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "replicas: 1")
	before := c.status()
	c.patch("tls: {extraNames: [etcd.example.com]}, service: {type: LoadBalancer, annotations: {team: shop}}, networkPolicy: {enabled: true}")
	c.awaitReady()
	get[networkingv1.NetworkPolicy](c, c.Policy())
	c.kubectl("patch", "service/"+c.Client(), "--subresource=status", "--type=merge", "-p", `{"status":{"loadBalancer":{"ingress":[{"hostname":"balancer.example.com"}]}}}`)

	service := get[corev1.Service](c, c.Client())
	if service.Annotations["team"] != "shop" || theLab.DualStack() && len(service.Spec.ClusterIPs) != 2 {
		t.Errorf("the Service is %+v", service)
	}
	config, err := pki.ClientTLS(pki.Files(get[corev1.Secret](c, c.Client()).Data))
	must(t, err)
	inNamespace := c.Client() + "." + c.Namespace
	names := append([]string{
		c.Client(), inNamespace, inNamespace + ".svc", inNamespace + ".svc." + theLab.Domain(), "etcd.example.com", "balancer.example.com",
	}, service.Spec.ClusterIPs...)
	eventually(t, "every name to be accepted", func() error {
		for _, address := range service.Spec.ClusterIPs {
			for _, config.ServerName = range names {
				dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: time.Second}, Config: config}
				conn, err := dialer.DialContext(t.Context(), "tcp", net.JoinHostPort(address, "2379"))
				if err != nil {
					return err
				}
				_ = conn.Close()
			}
		}
		return nil
	})
	c.expectRestarted(before)
}

func TestAnyNameUserAndNeighbourWork(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	// With service links, this would set ETCD_PORT and the like in every pod.
	namespace.kubectl("create", "service", "clusterip", "etcd", "--tcp=2379")
	odd := namespace.named("0." + strings.Repeat("very-long.", 24) + "name")
	odd.apply("replicas: 1, tls: {client: Disabled}, podTemplate: {spec: {securityContext: {runAsUser: 1000690000, fsGroup: 1000690000}}}")
	namespace.kubectl("create", "service", "clusterip", "main-client", "--tcp=80")
	namespace.apply("replicas: 1")

	pod := odd.pod(odd.awaitReady().Leader)
	if *pod.Spec.EnableServiceLinks || *pod.Spec.SecurityContext.RunAsUser != 1000690000 {
		t.Errorf("the pod is %+v", pod.Spec)
	}
	etcd := odd.dial()
	eventually(t, "a write with no TLS", func() error { return put(etcd, "key", "") })
	contains(t, odd.quorate("status", odd.Cluster), "healthy")

	namespace.awaitStall("the Service main-client exists and is not this cluster's")
	namespace.kubectl("delete", "service/main-client")
	namespace.awaitReady()
}

func TestMembersShareNoNodeUnlessAllowedTo(t *testing.T) {
	t.Parallel()
	c := newNamespace(t)
	const oneNode = "podTemplate: {spec: {nodeSelector: {kubernetes.io/hostname: n2}}}"
	c.apply(oneNode)
	c.awaitWait("each member needs a node of its own, unless spec.shareNodes is set")
	sharing := c.named("sharing")
	sharing.apply(oneNode + ", shareNodes: true")
	if s := sharing.awaitReady(); s.NodeTolerance != 0 || s.FaultTolerance != 1 {
		t.Errorf("three members on one node: %+v", s)
	}
}

func TestMembersThatAllStartAtOnceFindEachOther(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "")
	before, kept := c.status(), c.remember()
	c.scale(0)
	c.scale(3)
	c.awaitRestarted(before)
	kept()
}

func TestASelfHostedClusterRollsWithNoFailedRequest(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "selfHosted: true")
	before, flow := c.status(), c.traffic()
	c.restart()
	c.awaitRestarted(before)
	flow.expectClean()
}

func TestAnOperatorCanBeHeldToOneNamespace(t *testing.T) {
	watched, ignored := newNamespace(t), newNamespace(t)
	t.Cleanup(func() { must(t, installOperator()) })
	must(t, installOperator("watchNamespace="+watched.Namespace))
	awaitOldOperatorsGone(t)
	ignored.apply("replicas: 1")
	watched.apply("replicas: 1")
	before := watched.awaitReady()
	watched.restart()
	watched.awaitRestarted(before)
	if err := ignored.read("main-0", &appsv1.StatefulSet{}); err == nil {
		t.Error("the operator made a member in another namespace")
	}
	output, _ := ignored.try("kubectl", "auth", "can-i", "get", "secrets", "--as=system:serviceaccount:quorate:quorate-operator")
	contains(t, output, "no")
	output, _ = ignored.try("quorate", "status")
	contains(t, output, "no operator has taken up this cluster")
}

func TestThePlainManifestInstallsTheOperator(t *testing.T) {
	const manifest = "../../deploy/install.yaml"
	run(t, "helm", "uninstall", "quorate", "--namespace", operatorNamespace, "--wait")
	t.Cleanup(func() { must(t, installOperator()) })
	run(t, "kubectl", "apply", "--server-side", "-f", manifest)
	newCluster(t, "replicas: 1")
}
