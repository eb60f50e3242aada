package operator

import (
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quorate.dev/quorate/internal/kube/manifest"
	"quorate.dev/quorate/internal/kube/platform"
)

func cacheOf(t *testing.T, secrets ...*corev1.Secret) *packingCache {
	t.Helper()
	c, pack := &packingCache{}, new(packer).pack
	store := c.newInformer(&toolscache.ListWatch{}, &corev1.Secret{}, 0, toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc}).GetIndexer()
	for _, secret := range secrets {
		item, err := pack(secret.DeepCopy())
		if err == nil {
			item, err = pack(item)
		}
		if err != nil || store.Add(item) != nil {
			t.Fatalf("%s cannot be stored: %v", secret.Name, err)
		}
	}
	return c
}

func TestWhatIsPackedIsReadAsItWasAndSharesNothing(t *testing.T) {
	stored := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "one", ResourceVersion: "7"}, Data: map[string][]byte{"key": []byte("value")}}
	c, got := cacheOf(t, stored), &corev1.Secret{}
	for range 2 {
		if err := c.Get(t.Context(), client.ObjectKeyFromObject(stored), got); err != nil || !reflect.DeepEqual(got, stored) {
			t.Fatalf("got %v, %v", got, err)
		}
		got.Data["key"][0], got.Data["other"] = 'V', nil
	}
	if err := c.Get(t.Context(), client.ObjectKey{Namespace: "b", Name: "one"}, got); !apierrors.IsNotFound(err) {
		t.Errorf("another namespace's is %v", err)
	}
}

func TestAListHasWhatWasAskedForOrFails(t *testing.T) {
	c := cacheOf(t,
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "plain"}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "labelled", Labels: map[string]string{"of": "main"}}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "b", Name: "sent", Labels: map[string]string{"of": "main"}, Annotations: map[string]string{manifest.AnnotationDeliveredBy: "a/main"}}},
	)
	for _, query := range []struct {
		options []client.ListOption
		want    []string
	}{
		{[]client.ListOption{client.InNamespace("a")}, []string{"labelled", "plain"}},
		{[]client.ListOption{client.InNamespace("a"), client.MatchingLabels{"of": "main"}}, []string{"labelled"}},
		{[]client.ListOption{client.MatchingFields{platform.DeliveredByIndex: "a/main"}}, []string{"sent"}},
		{[]client.ListOption{client.MatchingFields{"type": "Opaque"}}, nil},
		{nil, nil},
	} {
		var list corev1.SecretList
		var got []string
		err := c.List(t.Context(), &list, query.options...)
		for _, secret := range list.Items {
			got = append(got, secret.Name)
		}
		if slices.Sort(got); !slices.Equal(got, query.want) || (err != nil) != (query.want == nil) {
			t.Errorf("%v: got %v, %v", query.options, got, err)
		}
	}
}
