package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// annotationFromSpec lists the annotations that a Service has from the spec, so that one that leaves
// the spec can be told from another controller's.
const annotationFromSpec = "quorate.dev/annotations"

func servicePort(port int32) corev1.ServicePort {
	return corev1.ServicePort{Name: portNames[port-ClientPort], Protocol: corev1.ProtocolTCP, Port: port, TargetPort: intstr.FromInt32(port)}
}

// ShapeMemberService makes a Service a member's fixed address, at which it is reached ready or not.
func ShapeMemberService(service *corev1.Service, name member.Name) {
	service.Spec.Type = corev1.ServiceTypeClusterIP
	service.Spec.Selector = memberSelector(name)
	service.Spec.PublishNotReadyAddresses = true
	service.Spec.Ports = []corev1.ServicePort{servicePort(ClientPort), servicePort(PeerPort), servicePort(ProbePort), servicePort(AgentPort)}
}

// ShapeClientService makes a Service the one that clients connect to.
func (c Cluster) ShapeClientService(service *corev1.Service) {
	spec := &c.Document.Spec
	port := servicePort(ClientPort)
	service.Spec.Type = cmp.Or(spec.Service.Type, corev1.ServiceTypeClusterIP)
	if len(service.Spec.Ports) > 0 && service.Spec.Type != corev1.ServiceTypeClusterIP {
		port.NodePort = service.Spec.Ports[0].NodePort
	}
	service.Spec.Ports = []corev1.ServicePort{port}
	service.Spec.Selector = c.Selector()
	service.Spec.PublishNotReadyAddresses = spec.SelfHosted
	service.Spec.IPFamilyPolicy = cmp.Or(service.Spec.IPFamilyPolicy, new(corev1.IPFamilyPolicyPreferDualStack))

	for key := range strings.SplitSeq(service.Annotations[annotationFromSpec], ",") {
		delete(service.Annotations, key)
	}
	delete(service.Annotations, annotationFromSpec)
	if wanted := spec.Service.Annotations; len(wanted) > 0 {
		keys := strings.Join(slices.Sorted(maps.Keys(wanted)), ",")
		service.Annotations = merged(service.Annotations, wanted, map[string]string{annotationFromSpec: keys})
	}
}

// ShapeBudget lets evictions go on while a quorum of the given number of voters stays. The number is
// absolute: a relative budget would refill as members vanish. Those that have shed their clients are unready, and vote.
func (c Cluster) ShapeBudget(budget *policyv1.PodDisruptionBudget, voters, shed int) {
	keep := max(0, min(quorum.Of(voters), voters-1))
	budget.Spec = policyv1.PodDisruptionBudgetSpec{
		Selector:     &metav1.LabelSelector{MatchLabels: c.Selector()},
		MinAvailable: new(intstr.FromInt(max(min(keep, 1), keep-shed))),
		// A broken member must not block a node drain. One that is unready and votes still takes its turn.
		UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}
}

// ShapeNetworkPolicy opens each port only to those who need it.
func (c Cluster) ShapeNetworkPolicy(policy *networkingv1.NetworkPolicy) {
	pods := func(key, value string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
	}
	open := func(port int32, from ...networkingv1.NetworkPolicyPeer) networkingv1.NetworkPolicyIngressRule {
		return networkingv1.NetworkPolicyIngressRule{
			From: from, Ports: []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(port))}},
		}
	}
	members := networkingv1.NetworkPolicyPeer{PodSelector: pods(LabelCluster, c.Prefix)}
	operator := networkingv1.NetworkPolicyPeer{
		NamespaceSelector: pods(corev1.LabelMetadataName, c.Settings.OperatorNamespace), PodSelector: pods(LabelName, OperatorName),
	}
	clients := []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}}
	if listed := c.Document.Spec.NetworkPolicy.Clients; len(listed) > 0 {
		clients = append(slices.Clone(listed), networkingv1.NetworkPolicyPeer{PodSelector: pods(LabelProbe, c.Prefix)})
	}
	peers := open(PeerPort, members)
	if c.Adopting() { // The old members may be anywhere.
		peers = open(PeerPort)
	}
	policy.Spec = networkingv1.NetworkPolicySpec{
		PodSelector: *members.PodSelector,
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{
			open(ClientPort, clients...), peers, open(ProbePort), open(AgentPort, members, operator),
		},
	}
}
