//go:build e2e && linux

package clients

import (
	"encoding/json"
	"fmt"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

func TestOneTenantIsBroughtBackAndTheOtherNoticesNothing(t *testing.T) {
	c := local.Up(t, recipe("kamaji")+fmt.Sprintf("\nbackup: {url: %q}", "file://"+t.TempDir()))
	k := kamaji{t, c, secret(t, c, "kamaji-datastore")}
	k.addTenant("one")
	k.addTenant("two")
	one, two := k.serve("one").ConfigMaps(), k.serve("two").Write()
	list := func(version string) (objects string) {
		for _, object := range must(one.List(t.Context(), metav1.ListOptions{ResourceVersion: version})).Items {
			objects += fmt.Sprintln(object.Name, object.UID, object.Data)
		}
		return objects
	}
	must(one.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings"}, Data: map[string]string{"colour": "blue"}}, metav1.CreateOptions{}))
	want := list("")

	deleted := must(k.dial(k.issue("one")).Delete(c.Context(), "/one/", clientv3.WithPrefix()))
	local.Eventually(t, "the objects to be gone", func() bool { return list("0") == "" })
	local.Eventually(t, "the deletion to be backed up", func() bool { b := c.Status().Backup; return b != nil && b.Revision > deleted.Header.Revision })
	must(k.dial(k.datastore).Compact(c.Context(), deleted.Header.Revision+1, clientv3.WithCompactPhysical()))

	var history member.TaskResult
	if err := json.Unmarshal([]byte(c.Run("history", "/one/configmaps/default/settings", "-o", "json")), &history); err != nil {
		t.Fatal(err)
	}
	last := history.Changes[len(history.Changes)-1]
	if last.Kind != member.ChangeDelete || last.Revision != deleted.Header.Revision || last.User != "one" {
		t.Fatalf("history ends in %+v", last)
	}
	local.Says(t, c.Run("history", "--prefix", "/one/"), fmt.Sprintf("delete %d keys", deleted.Deleted))
	t.Log(c.Run("undo", "--prefix", "/one/", "--revision", fmt.Sprint(last.Revision-1), "--confirm", "main"))
	if got := list(""); got != want {
		t.Errorf("the tenant has:\n%s\nand had:\n%s", got, want)
	}
	local.Eventually(t, "the API server's cache to have them", func() bool { return list("0") == want })
	settings := must(one.Get(t.Context(), "settings", metav1.GetOptions{}))
	settings.Data["colour"] = "green"
	must(one.Update(t.Context(), settings, metav1.UpdateOptions{}))
	two.MustBeClean()
}
