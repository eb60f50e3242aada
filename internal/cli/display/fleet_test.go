package display

import (
	"regexp"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
)

func TestAFleetShowsTheWorstFirst(t *testing.T) {
	now := time.Now()
	cluster := func(name string, healthy int32, quorate metav1.ConditionStatus, reason string, more ...metav1.Condition) (c v1alpha1.EtcdCluster) {
		ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason}
		if reason == "Settled" {
			ready.Status = metav1.ConditionTrue
		}
		c.Name, c.Status.Replicas, c.Status.ReadyReplicas = name, 3, healthy
		c.Status.Conditions = append([]metav1.Condition{ready, {Type: v1alpha1.ConditionQuorate, Status: quorate}}, more...)
		return c
	}
	failing := cluster("failing", 3, "True", "Settled", metav1.Condition{Type: v1alpha1.ConditionBackedUp, Status: "False", Reason: "StoreFailing", Message: "access denied"})
	failing.Spec.Backup, failing.Status.Backup = &v1alpha1.Backup{}, &v1alpha1.BackupStatus{Time: new(metav1.NewTime(now.Add(-5 * time.Hour)))}
	text := ansi.Strip(Fleet([]v1alpha1.EtcdCluster{
		cluster("fine", 3, "True", "Settled"), cluster("orphan", 0, "Unknown", "NoOperator"), failing,
		cluster("short", 2, "True", "MemberDown"), cluster("down", 0, "False", "NoQuorum"),
	}, now))
	want := `\n.*down +without quorum.*\n.*short +degraded +2/3.*\n.*failing .* 5h,failing +access denied \(StoreFailing\)\n.*orphan +unknown +\?/3.*\n.*fine +healthy .* off `
	if !regexp.MustCompile(want).MatchString(text) {
		t.Errorf("got\n%s", text)
	}
}
