package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/summary"
	"quorate.dev/quorate/internal/core/plan"
)

// Fleet is one row for each cluster, the worst first.
func Fleet(clusters []v1alpha1.EtcdCluster, now time.Time) string {
	clusters = slices.Clone(clusters)
	slices.SortStableFunc(clusters, func(a, b v1alpha1.EtcdCluster) int { return cmp.Compare(urgencyOf(b.Status), urgencyOf(a.Status)) })
	var rows [][]string
	for _, c := range clusters {
		healthy, tolerates := fmt.Sprint(c.Status.ReadyReplicas), fmt.Sprint(c.Status.FaultTolerance)
		if unkept(c.Status) {
			healthy, tolerates = "?", "?"
		}
		matters := troubles(c.Status)
		if _, doing := activity(c.Status); doing != "" {
			matters = slices.Insert(matters, 0, doing)
		}
		rows = append(rows, []string{
			line(c.Namespace), line(c.Name), verdict(c.Status), fmt.Sprintf("%s/%d", healthy, c.Status.Replicas),
			tolerates, line(c.Status.Leader), line(c.Status.Version), backupAge(&c, now), strings.Join(matters, "; "),
		})
	}
	return Table([]string{"NAMESPACE", "NAME", "HEALTH", "VOTERS", "TOLERATES", "LEADER", "VERSION", "BACKUP", "NOW"}, rows)
}

// unkept reports whether nothing is known of a cluster because no operator looks after it.
func unkept(status v1alpha1.EtcdClusterStatus) bool {
	return Condition(status, v1alpha1.ConditionQuorate).Status == metav1.ConditionUnknown &&
		Condition(status, v1alpha1.ConditionReady).Reason == string(summary.ReasonNoOperator)
}

// troubles are what is wrong that the cluster's next step does not tell of.
func troubles(status v1alpha1.EtcdClusterStatus) (found []string) {
	for _, kind := range []string{
		v1alpha1.ConditionBackedUp, v1alpha1.ConditionBackupVerified, v1alpha1.ConditionSpaceAvailable,
		v1alpha1.ConditionResponsive, v1alpha1.ConditionConnected, v1alpha1.ConditionCertificatesCurrent,
		v1alpha1.ConditionSecondBackedUp, v1alpha1.ConditionPromotable, v1alpha1.ConditionPrimaryHeard,
	} {
		if c := Condition(status, kind); c.Status == metav1.ConditionFalse {
			found = append(found, wary.Render(line(fmt.Sprintf("%s (%s)", c.Message, c.Reason))))
		}
	}
	if fork := Condition(status, v1alpha1.ConditionForked); fork.Status == metav1.ConditionTrue {
		found = append(found, wary.Render(line(fork.Message)))
	}
	return found
}

type urgency int

const (
	atEase urgency = iota
	changing
	unknown
	troubled
	degraded
	withoutQuorum
)

func urgencyOf(status v1alpha1.EtcdClusterStatus) urgency {
	switch reason, health := plan.Reason(Condition(status, v1alpha1.ConditionQuorate).Reason), summary.HealthOf(status); {
	case unkept(status):
		return unknown
	case reason == plan.ReasonScaledToZero:
		return atEase
	case health == summary.Unavailable && reason != plan.ReasonFounding:
		return withoutQuorum
	case !summary.AllHealthy(status) || meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled):
		return degraded
	case len(troubles(status)) > 0, status.Standby != nil && health != summary.Healthy:
		return troubled
	case health != summary.Healthy:
		return changing
	}
	return atEase
}

// backupAge is that of the last change that is stored.
func backupAge(c *v1alpha1.EtcdCluster, now time.Time) string {
	age := "never"
	if b := c.Status.Backup; b != nil && b.Time != nil {
		age = duration.HumanDuration(max(0, now.Sub(b.Time.Time)))
	}
	switch {
	case c.Status.Standby != nil:
		return "standby"
	case c.Spec.Backup == nil:
		return "off"
	case meta.IsStatusConditionFalse(c.Status.Conditions, v1alpha1.ConditionBackedUp):
		return bad.Render(age + ",failing")
	}
	return age
}
