package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/coordinate"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/kube/platform"
	"quorate.dev/quorate/internal/wire/observe"
)

// Reconcile is one pass over one cluster.
func (o *operator) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	s := o.steward(request.NamespacedName)
	term, leads := o.leadership.current()
	if leads {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(term, cancel)()
	}
	outcome, err := s.pass(ctx, leads)
	document := s.platform.Document()
	var status v1alpha1.EtcdClusterStatus
	var deletesData bool
	var unretained error
	if leads && document != nil && !errors.Is(err, platform.ErrGone) {
		deletesData, unretained = s.platform.AlignRetention(ctx)
	}
	switch {
	case errors.Is(err, platform.ErrGone):
		return o.dismiss(ctx, s)
	case errors.Is(err, errWarming):
		s.platform.Conclude(outcome)
		return reconcile.Result{RequeueAfter: longestRetry}, nil
	case document == nil:
		return reconcile.Result{}, err
	case err != nil:
		outcome.Decision = platform.BlockerOf(err).Decision()
		status = summary.Unobserved(document.Status, document.Generation, outcome.Decision, time.Now())
	default:
		outcome = s.platform.Conclude(outcome)
		status = summary.Status(document, outcome, time.Now())
	}
	status.DeletesData = deletesData
	if barred := manifest.For(document, o.options.Settings).BarredIssuer(); barred != "" && err == nil {
		status.Warnings = append(status.Warnings, v1alpha1.Warning{Reason: "ClusterIssuerBarred", Message: barred})
	}
	s.status.Store(&status)
	if leads {
		o.record(ctx, s, document, outcome, status)
		if err := errors.Join(o.storeStatus(ctx, document, status), unretained); err != nil {
			return reconcile.Result{}, err
		}
	}
	if atRest(outcome) {
		s.platform.Close() // Idle connections for steps would keep their buffers and goroutines.
	}
	after := s.pace.next(outcome, leads, time.Now())
	if leads && s.platform.DoubtsEndpoints() {
		after = min(after, longestRetry)
	}
	return reconcile.Result{RequeueAfter: after}, nil
}

// pass only looks, unless this replica leads.
func (s *steward) pass(ctx context.Context, leads bool) (coordinate.Outcome, error) {
	if leads {
		if s.coordinator == nil {
			s.coordinator = coordinate.NewAmong(s.platform, s.plan)
		}
		defer s.ledAt.Store(time.Now().UnixNano())
		return s.coordinator.Pass(ctx)
	}
	s.coordinator = nil
	survey, err := s.platform.Survey(ctx, observe.Cached)
	if err != nil {
		return coordinate.Outcome{}, err
	}
	return coordinate.Assess(survey), nil
}

// dismiss runs on every replica: a shutdown of a terminating pod needs no exclusion.
func (o *operator) dismiss(ctx context.Context, s *steward) (reconcile.Result, error) {
	o.observer.Track(s.key, nil)
	o.dropChores(s.key)
	s.status.Store(nil)
	s.coordinator, s.warm = nil, false
	remaining, err := s.platform.Dismiss(ctx)
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case remaining:
		return reconcile.Result{RequeueAfter: longestRetry}, nil
	}
	o.forget(s)
	return reconcile.Result{}, nil
}

// storeStatus writes only a change, and only over the version of the document that it is about.
func (o *operator) storeStatus(ctx context.Context, document *v1alpha1.EtcdCluster, status v1alpha1.EtcdClusterStatus) error {
	status.Selector = labels.FormatLabels(manifest.NamesOf(document.Namespace, document.Name).Selector())
	status.OperatorLease = o.options.OperatorNamespace + "/" + o.options.LeaseName
	if equality.Semantic.DeepEqual(status, document.Status) {
		return nil
	}
	document.Status = *status.DeepCopy()
	// After a conflict, the newer version brings another pass.
	if err := o.live.Status().Update(ctx, document); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return fmt.Errorf("write the status: %w", err)
	}
	return nil
}
