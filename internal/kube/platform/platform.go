// Package platform is coordinate.Platform on Kubernetes. The ledger says which homes a cluster has, and
// each is a StatefulSet of one pod, a Service, a claim and a Secret.
package platform

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/pki"
)

// ErrGone means that the EtcdCluster or its namespace is deleted, or being deleted.
var ErrGone = errors.New("the cluster is deleted")

// Options say how a platform reaches Kubernetes and the agents.
type Options struct {
	// Live reads from no cache.
	Live client.Client
	// Cache may lag, and may hold objects as Trim leaves them.
	Cache    client.Reader
	Settings manifest.Settings

	// Address returns what Dial takes to reach a pod's agent.
	Address func(context.Context, *corev1.Pod) string
	Dial    agentapi.Dialer
	// Recall returns the latest reports of these agents without asking them. If it is nil they are asked.
	Recall func(map[member.Name]agentapi.Agent) (map[member.Name]*member.Report, error)
}

// Platform is one cluster. Its methods must not be called concurrently.
type Platform struct {
	Options
	names manifest.Names

	pool *agentapi.Pool
	// poolFor identifies the CAs that the pool's certificates chain to.
	poolFor string

	// last is what the latest survey read, until Conclude.
	last *snapshot
	// podlessSince and warnings only sharpen the account of a member that does not start.
	podlessSince map[member.Name]time.Time
	warnings     warnings

	routes routes
}

var _ coordinate.Platform = (*Platform)(nil)

// New returns the platform of the named cluster, which need not exist.
func New(names manifest.Names, options Options) *Platform {
	return &Platform{Options: options, names: names}
}

// Close closes the connections to agents.
func (p *Platform) Close() {
	if p.pool != nil {
		p.pool.Close()
	}
}

// Document is the EtcdCluster that the latest survey read, with its defaults, or nil if it read none.
func (p *Platform) Document() *v1alpha1.EtcdCluster {
	if p.last == nil {
		return nil
	}
	return p.last.Document
}

func (p *Platform) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: p.names.Namespace, Name: name}
}

// trust keeps the pool in step with the CAs. If their Secret has gone, the pool that there is goes on working.
func (p *Platform) trust(authority pki.Authority) error {
	if authority == nil || p.pool != nil && authority.Coordinator().Fingerprint() == p.poolFor {
		return nil
	}
	files, err := authority.ForCoordinator(time.Now())
	if err != nil {
		return stall(ReasonAuthorityLost, "the Secret %s is damaged (%v); restore it", p.names.Authority(), err)
	}
	config, err := pki.AgentTLS(files)
	if err != nil {
		return fmt.Errorf("trust the agents: %w", err)
	}
	p.Close()
	p.pool, p.poolFor = agentapi.NewPoolVia(config, p.Dial), authority.Coordinator().Fingerprint()
	return nil
}

// agent returns the agent of a pod, unless there can be none.
func (p *Platform) agent(ctx context.Context, pod *corev1.Pod) (agentapi.Agent, bool) {
	if p.pool == nil || pod == nil || pod.Status.PodIP == "" || finished(pod) {
		return agentapi.Agent{}, false
	}
	return p.pool.At(p.Address(ctx, pod)), true
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func terminating(pod *corev1.Pod) bool { return pod != nil && pod.DeletionTimestamp != nil }

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func ready(pod *corev1.Pod) bool {
	return pod != nil && podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}
