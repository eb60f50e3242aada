package fields

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/control/document"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/hosts/hostdir"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/kube/manifest"
)

var (
	onKubernetes = []string{"local", "kubernetes", "once", "others", "recover", "demote", "promote", "action"}
	onMachines   = []string{"hosts", "aws"}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(spec string) *v1alpha1.EtcdCluster {
	text := "apiVersion: quorate.dev/v1alpha1\nkind: EtcdCluster\nmetadata: {name: main, namespace: default}\nspec:\n  " + strings.ReplaceAll(spec, "\n", "\n  ")
	return must(document.Read("the stage", strings.NewReader(text)))
}

// leaves calls back with the path of every field of Quorate's own types that has no fields itself.
func leaves(of reflect.Type, path []string, each func([]string)) {
	for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
		of = of.Elem()
	}
	if of.Kind() != reflect.Struct || of.PkgPath() != reflect.TypeFor[v1alpha1.EtcdCluster]().PkgPath() {
		each(path)
		return
	}
	for field := range of.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == "" {
			leaves(field.Type, path, each)
		} else {
			leaves(field.Type, append(slices.Clone(path), name), each)
		}
	}
}

// valueAt goes into the first item of each list on the way. It is empty for a field that is not set.
func valueAt(data json.RawMessage, path []string) string {
	for _, name := range path {
		var items []json.RawMessage
		if json.Unmarshal(data, &items) == nil && len(items) > 0 {
			data = items[0]
		}
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(data, &fields)
		data = fields[name]
	}
	return string(data)
}

func TestEveryFieldIsSetAndChanged(t *testing.T) {
	leaves(reflect.TypeFor[v1alpha1.EtcdClusterSpec](), nil, func(path []string) {
		if !slices.ContainsFunc(slices.Concat(onKubernetes, onMachines), func(group string) bool {
			stages := Stages(group, "/dir")
			set, changed := valueAt(must(yaml.YAMLToJSON([]byte(stages[0]))), path), valueAt(must(yaml.YAMLToJSON([]byte(stages[1]))), path)
			return set != "" && changed != "" && set != changed
		}) {
			t.Errorf("no file in testdata sets and changes spec.%s", strings.Join(path, "."))
		}
	})
}

type objects struct {
	Set     appsv1.StatefulSet
	Service corev1.Service
	Policy  networkingv1.NetworkPolicy
}

func (o *objects) shape(t *testing.T, spec string) *objects {
	c := manifest.For(parse(spec), manifest.Settings{AgentImage: "quorate", EtcdRepository: "etcd", Domain: "cluster.local"})
	if err := c.ShapeStatefulSet(&o.Set, "main-0", "a"); err != nil {
		t.Fatal(err)
	}
	c.ShapeClientService(&o.Service)
	c.ShapeNetworkPolicy(&o.Policy)
	return o
}

func TestEditedObjectsEqualFreshOnes(t *testing.T) {
	for _, group := range onKubernetes {
		edited := &objects{}
		for i, spec := range Stages(group, "/dir") {
			if fresh := new(objects).shape(t, spec); !equality.Semantic.DeepEqual(fresh, edited.shape(t, spec)) {
				t.Errorf("%s, stage %d: %s", group, i, cmp.Diff(fresh, edited))
			}
		}
	}
}

func TestEditedRecordOfHostsEqualsAFreshOne(t *testing.T) {
	for _, group := range onMachines {
		editRecord(t, group)
	}
}

func editRecord(t *testing.T, group string) {
	fresh := func(spec string) register.Record {
		return *must(hostdir.Dir(t.TempDir()).Prepare(parse(spec))).Known.Record
	}
	stages, dir := Stages(group, "/dir"), hostdir.Dir(t.TempDir())
	first := must(dir.Prepare(parse(stages[0])))
	must(first.Save())
	edited := *first.Known.Record
	for i, spec := range stages[1:] {
		var err error
		if edited, _, err = dir.Propose(edited, parse(spec)); err != nil {
			t.Fatal(err)
		}
		staying := edited
		staying.Homes = slices.DeleteFunc(slices.Clone(edited.Homes), func(h plan.Entry) bool { return h.Retiring })
		history := cmpopts.IgnoreFields(register.Record{}, "Identity", "Generation", "Keepers", "Rotation")
		if diff := cmp.Diff(fresh(spec), staying, history, cmpopts.IgnoreUnexported(register.Record{})); diff != "" {
			t.Errorf("%s, stage %d: %s", group, i+1, diff)
		}
	}
}
