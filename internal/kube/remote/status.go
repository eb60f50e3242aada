package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/platform"
	"quorate.dev/quorate/internal/wire/observe"
)

// The reasons of a status that the operator did not write.
const (
	ReasonNoOperator             = summary.ReasonNoOperator
	ReasonPending    plan.Reason = "Pending"
)

// leaseSilence is how long an operator goes on acting without renewing its Lease.
const leaseSilence = 10 * time.Second

// refreshTimeout is how long a status waits for figures that it can do without.
const refreshTimeout = 3 * time.Second

var (
	errNotInstalled = errors.New("this Kubernetes cluster does not know the kind EtcdCluster; install Quorate's operator")
	errCannotTell   = errors.New("you may not read the operator's Lease, so this status is old if the operator has stopped; the chart's leaseReaders grants that")
	errNotTakenUp   = errors.New("no operator has taken up this cluster yet; check that one runs and watches its namespace")
)

// Get implements cluster.Handle. With no operator at work, it asks the members itself.
func (h *handle) Get(ctx context.Context) (*v1alpha1.EtcdCluster, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	document, err := h.stored(ctx)
	if err != nil {
		return nil, err
	}
	h.seen = document.ResourceVersion
	absence := h.checkOperator(ctx, document.Status.OperatorLease)
	known := absence == nil || errors.Is(absence, errCannotTell)
	if !known && !errors.Is(absence, errNotTakenUp) {
		if survey, err := h.survey(ctx, observe.Cached); err == nil && survey.Generation == document.Generation {
			outcome := h.platform.Conclude(coordinate.Assess(survey))
			// A wait and not a stall: another replica may be about to take over.
			outcome.Decision = plan.Decision{
				Verdict: plan.Wait, Reason: ReasonNoOperator, Message: fmt.Sprintf("%v. Seen directly: %s", absence, outcome.Decision.Message),
			}
			document.Status = summary.Status(document, outcome, time.Now())
			return document, nil
		}
	}
	qualify(document, absence, time.Now())
	if (document.Status.Backup != nil || document.Status.Standby != nil) && known && !meta.IsStatusConditionTrue(document.Status.Conditions, v1alpha1.ConditionReconciling) {
		h.refreshBackup(ctx, document)
	}
	return document, nil
}

// refreshBackup asks the members, since the operator stores the figures of a cluster at rest only every few minutes.
// The stored ones stay for a user who may not reach the members.
func (h *handle) refreshBackup(ctx context.Context, document *v1alpha1.EtcdCluster) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	if survey, err := h.survey(ctx, observe.Fresh); err == nil {
		live := summary.Status(document.DeepCopy(), coordinate.Assess(survey), time.Now())
		document.Status.Backup = cmp.Or(live.Backup, document.Status.Backup)
		document.Status.SecondBackup = cmp.Or(live.SecondBackup, document.Status.SecondBackup)
		if document.Status.Standby != nil && live.Standby != nil && live.Standby.Copies > 0 {
			document.Status.Standby = live.Standby
		}
	}
}

// stored returns the document with its defaults.
func (h *handle) stored(ctx context.Context) (*v1alpha1.EtcdCluster, error) {
	var document v1alpha1.EtcdCluster
	if err := h.client.Get(ctx, h.key(h.names.Cluster), &document); apierrors.IsNotFound(err) {
		return nil, h.missing()
	} else if err != nil {
		return nil, fmt.Errorf("read the EtcdCluster %s: %w", h.names.Cluster, err)
	}
	document.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	document.ManagedFields = nil
	document.Spec.Default()
	return &document, nil
}

func (h *handle) missing() error {
	return fmt.Errorf("%w: the namespace %s has none named %s; `quorate status -A` lists them all", errNoCluster, h.names.Namespace, h.names.Cluster)
}

var errNoCluster = errors.New("no such EtcdCluster")

// qualify takes back what a stored status claims, where the operator is absent or behind.
func qualify(document *v1alpha1.EtcdCluster, absence error, now time.Time) {
	status := &document.Status
	if errors.Is(absence, errCannotTell) {
		status.Warnings, absence = append(status.Warnings, v1alpha1.Warning{Reason: "OperatorUnseen", Message: absence.Error()}), nil
	}
	switch {
	case absence != nil:
		observed := max(0, status.ObservedGeneration)
		*status = summary.Unobserved(*status, observed, plan.Decision{Verdict: plan.Wait, Reason: ReasonNoOperator, Message: absence.Error()}, now)
	case status.ObservedGeneration < document.Generation:
		pending := plan.Decision{Verdict: plan.Wait, Reason: ReasonPending, Message: "the operator has not seen the latest spec yet"}
		*status = summary.Outdated(*status, pending, now)
	}
}

// checkOperator says why a status that names this Lease cannot be trusted.
func (s *server) checkOperator(ctx context.Context, name string) error {
	namespace, leaseName, named := strings.Cut(name, "/")
	if !named {
		return errNotTakenUp
	}
	var lease coordinationv1.Lease
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: leaseName}, &lease); apierrors.IsForbidden(err) {
		return errCannotTell
	} else if err != nil {
		return fmt.Errorf("the operator is not known to be running: %w", err)
	}
	holder, renewed := lease.Spec.HolderIdentity, lease.Spec.RenewTime
	if holder == nil || *holder == "" || renewed == nil || s.clock.now().Sub(renewed.Time) > leaseSilence {
		return fmt.Errorf("the operator is not running, so nothing is changed or healed; see its pods in the namespace %s", namespace)
	}
	return nil
}

// Await implements cluster.Handle.
func (h *handle) Await(ctx context.Context, limit time.Duration) {
	// An operator that dies sends no event.
	ctx, cancel := context.WithTimeout(ctx, min(limit, leaseSilence/2))
	defer cancel()
	changes, err := h.client.Watch(ctx, &v1alpha1.EtcdClusterList{}, client.InNamespace(h.names.Namespace),
		client.MatchingFields{"metadata.name": h.names.Cluster}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: h.seen}})
	if err == nil {
		defer changes.Stop()
		if _, changed := (<-changes.ResultChan()).Object.(*v1alpha1.EtcdCluster); changed {
			return
		}
	}
	// The watch was refused or its version is too old, which leaves polling.
	select {
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
}

// Survey implements cluster.Handle.
func (h *handle) Survey(ctx context.Context) (coordinate.Survey, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	survey, err := h.survey(ctx, observe.Cached)
	if errors.Is(err, platform.ErrGone) {
		return survey, h.missing()
	}
	return survey, errors.Join(err, h.tunnels.refusal())
}

// survey hangs up on each agent that did not answer, so that the next one reaches it through a new tunnel.
func (h *handle) survey(ctx context.Context, freshness observe.Freshness) (coordinate.Survey, error) {
	survey, err := h.platform.Survey(ctx, freshness)
	for _, home := range survey.Observation.Homes {
		if home.Report == nil {
			h.tunnels.hangUp(survey.Agents[home.Name].Address())
		}
	}
	return survey, err
}

// serverClock tells the time by the API server, so that this machine's clock cannot make a Lease look fresh.
type serverClock struct{ ahead atomic.Int64 }

func (c *serverClock) now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

func (c *serverClock) reading(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err == nil {
			if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
				c.ahead.Store(int64(time.Until(date)))
			}
		}
		return response, err
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
