package platform

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/control/resolve"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

// Survey implements coordinate.Platform. It changes nothing.
func (p *Platform) Survey(ctx context.Context, freshness observe.Freshness) (coordinate.Survey, error) {
	p.last = nil
	document, err := find[v1alpha1.EtcdCluster](ctx, p.reader(freshness), p.key(p.names.Cluster))
	switch {
	case err != nil:
		return coordinate.Survey{}, err
	case document == nil || document.DeletionTimestamp != nil:
		return coordinate.Survey{}, ErrGone
	}
	return p.survey(ctx, document, freshness)
}

// Preview is the survey that there would be if the document were stored. It fails if the operator
// would refuse the document.
func (p *Platform) Preview(ctx context.Context, document *v1alpha1.EtcdCluster) (coordinate.Survey, error) {
	survey, err := p.survey(ctx, document.DeepCopy(), observe.Fresh)
	for _, blocker := range survey.Observation.Blockers {
		if blocker.Verdict == plan.Stall {
			return survey, &blocker
		}
	}
	return survey, err
}

func (p *Platform) reader(freshness observe.Freshness) client.Reader {
	if freshness == observe.Fresh {
		return p.Live
	}
	return p.Cache
}

func (p *Platform) survey(ctx context.Context, document *v1alpha1.EtcdCluster, freshness observe.Freshness) (coordinate.Survey, error) {
	invalid := document.Validate()
	document.Spec.Default()
	s := &snapshot{Cluster: manifest.For(document, p.Settings), current: freshness == observe.Fresh}
	p.last = s
	if err := p.load(ctx, p.reader(freshness), s); err != nil {
		return coordinate.Survey{}, err
	}
	s.Founding = s.ledger.Founding
	// A manifest that leaves out what `quorate restart` added asks for no second restart.
	if s.stored != nil {
		document.Spec.RestartedAt = cmp.Or(document.Spec.RestartedAt, s.stored.Annotations[annotationRestartedAt])
	}
	s.digest = s.Digest()
	if p.namespaceIsEnding(ctx, s) {
		return coordinate.Survey{}, ErrGone
	}
	if err := p.trust(s.authority); err != nil {
		return coordinate.Survey{}, err
	}
	survey := coordinate.Survey{
		Spec: resolve.Spec(document), Generation: document.Generation, Template: s.Template(), Agents: p.agents(ctx, s),
		Observation: s.ledger.Observed(),
	}
	survey.Spec.Runs = survey.Template
	seen := &survey.Observation
	seen.Rotation = s.authority.Rotation()
	for i, h := range s.homes {
		seen.Homes[i].Address = s.Address(h.Name)
	}
	if err := p.collect(ctx, &survey, freshness); err != nil {
		return coordinate.Survey{}, err
	}
	s.seen = survey
	if err := s.ledger.Unknown(); err != nil {
		s.note(&plan.Blocker{Verdict: plan.Stall, Reason: ReasonLedgerTooNew, Message: err.Error(), Holds: true})
	}
	if invalid = append(invalid, document.Spec.ValidateChange(s.writtenUnder())...); len(invalid) > 0 {
		hold := stall(ReasonInvalidSpec, "nothing is changed until the spec is corrected: %v", invalid.ToAggregate())
		hold.Holds = true
		s.note(hold)
	}
	p.describeHomes(ctx, s, *seen, time.Now())
	seen.Blockers = s.blockers
	// Listing the nodes would cost a fleet dear. Homes are made only on a fresh survey, and no member is moved
	// while each has a zone to itself.
	if !survey.Spec.Pinned && (freshness == observe.Fresh || len(seen.MovesTried) > 0 || shareAZone(seen.Homes)) {
		nodes, err := p.usableNodes(ctx)
		if err != nil {
			return coordinate.Survey{}, err
		}
		survey.Spec.Zones, seen.Room = nodes.zones(), nodes.room(seen.Homes, document.Spec.ShareNodes)
	}
	return survey, nil
}

// writtenUnder is the spec that the cluster's data was written under, as far as a change must respect it.
func (s *snapshot) writtenUnder() *v1alpha1.EtcdClusterSpec {
	spec := s.Document.Spec
	spec.TLS.Client = cmp.Or(s.ledger.ClientTLS, spec.TLS.Client)
	return &spec
}

// namespaceIsEnding has to ask, because a namespace's pods are deleted before its other objects are.
func (p *Platform) namespaceIsEnding(ctx context.Context, s *snapshot) bool {
	if !slices.ContainsFunc(s.homes, func(h *home) bool { return terminating(h.pod) }) ||
		slices.ContainsFunc(s.homes, func(h *home) bool { return h.pod != nil && !terminating(h.pod) }) {
		return false
	}
	namespace, _ := find[corev1.Namespace](ctx, p.Live, client.ObjectKey{Name: p.names.Namespace})
	return namespace != nil && namespace.DeletionTimestamp != nil
}

func (p *Platform) agents(ctx context.Context, s *snapshot) map[member.Name]agentapi.Agent {
	agents := map[member.Name]agentapi.Agent{}
	var mu sync.Mutex
	var group sync.WaitGroup
	for _, h := range s.homes {
		// Finding an address may mean opening a tunnel.
		group.Go(func() {
			if agent, ok := p.agent(ctx, h.pod); ok {
				mu.Lock()
				defer mu.Unlock()
				agents[h.Name] = agent
			}
		})
	}
	group.Wait()
	return agents
}

func (p *Platform) collect(ctx context.Context, survey *coordinate.Survey, freshness observe.Freshness) error {
	if freshness == observe.Fresh || p.Recall == nil {
		survey.Collect(ctx, freshness)
		return nil
	}
	reports, err := p.Recall(survey.Agents)
	if err != nil {
		return err
	}
	catchingUp := false
	for i := range survey.Observation.Homes {
		home := &survey.Observation.Homes[i]
		home.Report = reports[home.Name]
		catchingUp = catchingUp || home.State() == member.CatchingUp
	}
	if catchingUp { // A learner's progress comes with no event.
		answering := coordinate.Survey{Observation: survey.Observation, Agents: map[member.Name]agentapi.Agent{}}
		for name, agent := range survey.Agents {
			if reports[name] != nil {
				answering.Agents[name] = agent
			}
		}
		answering.Collect(ctx, observe.Cached)
	}
	return nil
}

// describeHomes fills in what Kubernetes knows of each home. The reports are already there.
func (p *Platform) describeHomes(ctx context.Context, s *snapshot, seen plan.Observation, now time.Time) {
	s.chooseClaimSize(seen.Reports())
	p.timePodless(s, now)
	for i, h := range s.homes {
		described := &seen.Homes[i]
		described.Zone, described.Ready = h.zone(), ready(h.pod)
		// On the way to zero, a home is not parked until its pod has gone.
		described.Parked = h.Parked && (h.pod == nil || *s.Document.Spec.Replicas > 0)
		if h.pod != nil {
			described.Node, described.Instance, described.Stopping = h.pod.Spec.NodeName, member.RunID(h.pod.UID), terminating(h.pod)
		}
		if since, podless := p.podlessSince[h.Name]; podless && now.Sub(since) >= patience {
			p.askWhyPodless(ctx, h, now)
		}
		described.Problem = s.problem(h, evidence{
			now: now, podlessSince: p.podlessSince[h.Name],
			warning: func(about client.Object) string { return p.warnings.about(ctx, p.Live, about, now) },
		})
		if described.Drift = s.drift(h); h.growsOnlyAtMount(now) {
			described.Drift = plan.NeedsRestart
		}
		described.Misfit = s.misfit(h)
		if h.claimReplaced() {
			described.Damage, described.Claim = "its claim is not the one that it wrote to", plan.ClaimUID(h.claim.UID)
		}
		if described.State() == member.Serving && !described.Ready {
			s.note(wait(ReasonPodNotReady, "%s serves, and its pod is not yet ready, so the client Service leaves it out", h.Name))
		}
		s.noteExpansion(h)
	}
}

func (h *home) claimReplaced() bool {
	return h.Claim != "" && h.claim != nil && plan.ClaimUID(h.claim.UID) != h.Claim
}

func (p *Platform) timePodless(s *snapshot, now time.Time) {
	previous := p.podlessSince
	p.podlessSince = nil
	for _, h := range s.homes {
		if h.set == nil || h.pod != nil || h.Parked {
			continue
		}
		if p.podlessSince == nil {
			p.podlessSince = map[member.Name]time.Time{}
		}
		p.podlessSince[h.Name] = cmp.Or(previous[h.Name], now)
	}
}
