package display

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
)

func TestStatusGroupsByZoneAndKeepsTextAsText(t *testing.T) {
	now := time.Unix(1000, 0)
	c := &v1alpha1.EtcdCluster{ObjectMeta: metav1.ObjectMeta{Name: "main"}, Status: v1alpha1.EtcdClusterStatus{
		ClusterID: "c1", Replicas: 3, ReadyReplicas: 2,
		Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionQuorate, Status: metav1.ConditionTrue, Message: "2 of 3 voters are healthy"},
			{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: "MemberFailed", Message: "main-1 cannot start"},
			{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue},
		},
		Members: []v1alpha1.MemberStatus{
			{Name: "main-0", Zone: "b", Role: v1alpha1.RoleLeader, State: "Serving", Version: "3.7.4", StartedAt: &metav1.MicroTime{Time: now.Add(-time.Minute)}, Alarms: []string{"NOSPACE"}},
			{Name: "main-1", Zone: "a", Role: v1alpha1.RoleFollower, State: "Failed", UpToDate: true, Detail: "bad \x1b[2Jvalue\nmain-2: fine"},
		},
	}}
	var out strings.Builder
	NewScreen(&out).Print(Status(c, now))
	const want = `main is degraded: 2 of 3 voters are healthy
Stalled   main-1 cannot start (MemberFailed)
Survives  no further loss of a member
Cluster   c1

ZONE  MEMBER  ROLE      STATE    UP-TO-DATE  VERSION  UPTIME  ENDPOINT
a     main-1  follower  Failed   yes         -        -       -
b     main-0  leader    Serving  no          3.7.4    60s     -

main-1: bad �[2Jvalue main-2: fine
etcd has raised alarms: NOSPACE
`
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", out.String(), want)
	}
}

func TestAPipeGetsEachLineOnce(t *testing.T) {
	var out strings.Builder
	screen := NewScreen(&out)
	screen.Live("a table\n")
	for _, message := range []string{"one", "one", "two"} {
		screen.Log("step", message)
	}
	if fields := strings.Fields(out.String()); len(fields) != 4 || fields[1] != "one" || fields[3] != "two" {
		t.Errorf("%q", out.String())
	}
}

func TestANarrowTerminalKeepsEachRowOnOneLine(t *testing.T) {
	got := strings.Join(fit("Now       waiting for the first election\nmain-0  leader  Serving  https://127.0.0.1:2379\n", 30), "|")
	if want := "Now       waiting for the|  first election|main-0  leader  Serving  http…"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestChangesListWhatAFileLeavesOutAndNoRestoreThatIsOver(t *testing.T) {
	current := &v1alpha1.EtcdCluster{}
	current.Spec.Backup, current.Spec.Restore = &v1alpha1.Backup{}, &v1alpha1.Restore{ID: "a"}
	current.Spec.Backup.URL = "s3://bucket"
	pending := strings.Join(Changes(current, v1alpha1.EtcdClusterSpec{}), "\n")
	current.Status.Restore = &v1alpha1.RestoreStatus{ID: "a"}
	over := strings.Join(Changes(current, v1alpha1.EtcdClusterSpec{}), "\n")
	if !strings.Contains(pending, "- spec.restore.id") || strings.Contains(over, "restore") || !strings.Contains(over, "- spec.backup.url") {
		t.Errorf("while it is pending:\n%s\nonce it is over:\n%s", pending, over)
	}
}
