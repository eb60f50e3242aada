package remote

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/cluster"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/kube/platform"
)

// Apply implements cluster.Handle.
func (h *handle) Apply(ctx context.Context, document *v1alpha1.EtcdCluster) (change cluster.Change, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = retry.OnError(retry.DefaultBackoff, apierrors.IsConflict, func() error {
		current, proposed, err := h.propose(ctx, document)
		if err != nil {
			return err
		}
		// The API server cannot know that the data does not fit a size. Where the members cannot be asked,
		// the operator refuses it instead.
		if current != nil && proposed.Spec.Storage.Size.Cmp(*current.Spec.Storage.Size) < 0 {
			_, err := h.platform.Preview(ctx, proposed)
			if blocker, refused := errors.AsType[*plan.Blocker](err); refused && blocker.Reason == platform.ReasonStorageTooSmall {
				return blocker
			}
		}
		change, err = h.store(ctx, h.client, current, proposed)
		return err
	})
	return change, err
}

// Preview implements cluster.Handle.
func (h *handle) Preview(ctx context.Context, document *v1alpha1.EtcdCluster) (cluster.Preview, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	current, proposed, err := h.propose(ctx, document)
	if err != nil {
		return cluster.Preview{}, err
	}
	// Looking needs no right to write.
	if _, err := h.store(ctx, client.NewDryRunClient(h.client), current, proposed.DeepCopy()); apierrors.IsInvalid(err) || errors.Is(err, errNotInstalled) {
		return cluster.Preview{}, err
	}
	survey, err := h.platform.Preview(ctx, proposed)
	return cluster.Preview{Current: current, Proposed: proposed, Spec: survey.Spec, Observation: survey.Observation}, errors.Join(err, h.tunnels.refusal())
}

// propose lays a document over the stored one, which is nil if there is none.
func (h *handle) propose(ctx context.Context, document *v1alpha1.EtcdCluster) (current, proposed *v1alpha1.EtcdCluster, err error) {
	if namespace := document.Namespace; namespace != "" && namespace != h.names.Namespace {
		return nil, nil, fmt.Errorf("the document names the namespace %s, and the flag names %s; make them agree", namespace, h.namespace)
	}
	if current, err = h.stored(ctx); err != nil && !errors.Is(err, errNoCluster) {
		return nil, nil, err
	}
	proposed = &v1alpha1.EtcdCluster{ObjectMeta: metav1.ObjectMeta{Namespace: h.names.Namespace, Name: h.names.Cluster}}
	if current != nil {
		proposed = current.DeepCopy()
	}
	proposed.Spec = cluster.Applied(proposed.Spec, *document.Spec.DeepCopy())
	proposed.Labels, proposed.Annotations = labels.Merge(proposed.Labels, document.Labels), labels.Merge(proposed.Annotations, document.Annotations)
	return current, proposed, nil
}

// Edit implements cluster.Handle.
func (h *handle) Edit(ctx context.Context, edit func(*v1alpha1.EtcdClusterSpec)) (change cluster.Change, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = retry.OnError(retry.DefaultBackoff, apierrors.IsConflict, func() error {
		current, err := h.stored(ctx)
		if err != nil {
			return err
		}
		proposed := current.DeepCopy()
		edit(&proposed.Spec)
		change, err = h.store(ctx, h.client, current, proposed)
		return err
	})
	return change, err
}

// store sends only the difference, so that it leaves alone the fields that other tools own.
func (h *handle) store(ctx context.Context, writer client.Writer, current, proposed *v1alpha1.EtcdCluster) (cluster.Change, error) {
	if current == nil {
		err := writer.Create(ctx, proposed)
		if status, failed := errors.AsType[*apierrors.StatusError](err); failed && apierrors.IsNotFound(err) {
			if details := status.Status().Details; details == nil || details.Kind != "namespaces" {
				return cluster.Change{}, errNotInstalled
			}
		}
		if err != nil {
			return cluster.Change{}, fmt.Errorf("create the EtcdCluster %s: %w", proposed.Name, err)
		}
		return cluster.Change{Generation: proposed.Generation, Changed: true}, nil
	}
	if equality.Semantic.DeepEqual(current, proposed) {
		return cluster.Change{Generation: current.Generation}, nil
	}
	if err := writer.Patch(ctx, proposed, client.MergeFromWithOptions(current, client.MergeFromWithOptimisticLock{})); err != nil {
		return cluster.Change{}, fmt.Errorf("change the EtcdCluster %s: %w", proposed.Name, err)
	}
	return cluster.Change{Generation: proposed.Generation, Changed: proposed.Generation != current.Generation}, nil
}

// Replace implements cluster.Handle.
func (h *handle) Replace(ctx context.Context, name member.Name) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err := h.stored(ctx); err != nil {
		return err
	}
	return h.platform.Retire(ctx, name)
}
