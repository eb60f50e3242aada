package summary

import (
	"testing"

	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/runtime"

	"quorate.dev/quorate/api/v1alpha1"
)

// argoVerdicts are by the cases of TestKstatusAndHealth.
var argoVerdicts = map[string]string{
	"settled": "Healthy", "an old spec": "Progressing", "scaling": "Progressing", "a member down": "Progressing", "a slow start": "Progressing",
	"nobody answers": "Degraded", "a failed update": "Degraded", "a blocker": "Degraded", "paused at rest": "Suspended", "paused midway": "Suspended",
}

func TestArgoCDWaitsForAFirstStatus(t *testing.T) {
	if got := argoHealth(t, v1alpha1.EtcdClusterStatus{}); got != "Progressing" {
		t.Errorf("got %s", got)
	}
}

// argoHealth runs the check on a stored object as Argo CD does: in the same interpreter, with no string library.
func argoHealth(t *testing.T, status v1alpha1.EtcdClusterStatus) string {
	t.Helper()
	cluster := document()
	cluster.Status = status
	stored, err := runtime.DefaultUnstructuredConverter.ToUnstructured(cluster)
	if err != nil {
		t.Fatal(err)
	}
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, stored))
	if err := state.DoFile("../../../deploy/argocd/health.lua"); err != nil {
		t.Fatal(err)
	}
	return state.GetField(state.Get(-1), "status").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	default:
		return lua.LNil
	}
	return table
}
