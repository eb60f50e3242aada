package backup

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/test/local"
)

func backedUp(s local.Status) metav1.Condition {
	if c := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionBackedUp); c != nil {
		return *c
	}
	return metav1.Condition{}
}

func awaitBackup(c *local.Cluster, revision int64) local.Status {
	return c.Await(fmt.Sprint("revision ", revision, " is backed up"), func(s local.Status) bool {
		return backedUp(s).Status == metav1.ConditionTrue && s.Backup.Revision >= revision
	})
}

func result(c *local.Cluster, t testing.TB, args ...string) (result member.TaskResult) {
	t.Helper()
	check(t, json.Unmarshal([]byte(c.Run(append(args, "-o", "json")...)), &result))
	return result
}

func metrics(s local.Status) string {
	_, text := local.Get(s.Member(s.Backup.Member).ProbeURL + "/metrics")
	return text
}

// grep returns the first line that starts with the prefix.
func grep(text, prefix string) string {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, prefix) {
			return line
		}
	}
	return ""
}
