package document

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"k8s.io/apimachinery/pkg/api/equality"
)

const (
	head  = "apiVersion: quorate.dev/v1alpha1\nkind: EtcdCluster\nmetadata: {name: main}\n"
	plain = head + `spec:
  replicas: 5
  version: 3.7.4
  etcd:
    quota: 4Gi
    flags: {snapshot-count: 20000, enable-pprof: true}
`
	asJSON = "{\n\t\"apiVersion\": \"quorate.dev/v1alpha1\", \"kind\": \"EtcdCluster\",\n\t\"spec\": {\"replicas\": 5, \"etcd\": " +
		`{"quota": 4294967296, "flags": {"snapshot-count": 2e4, "enable-pprof": true}}}}`
)

func utf16LE(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		encoded = append(encoded, byte(unit), byte(unit>>8))
	}
	return string(encoded)
}

func TestEverySpellingGivesTheSameCluster(t *testing.T) {
	want, err := Read("plain", strings.NewReader(plain))
	if err != nil || *want.Spec.Replicas != 5 || want.Spec.Etcd.Flags["snapshot-count"] != "20000" || want.Spec.Etcd.Quota.Value() != 4<<30 {
		t.Fatalf("%+v, %v", want, err)
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for name, text := range map[string]string{
		"BOM and CRLF":    "\uFEFF" + with("\n", "\r\n"),
		"UTF-16":          utf16LE(plain),
		"comments":        "# ours\n---\n" + with("5\n", "5 # odd\n") + "...\n",
		"JSON":            asJSON,
		"a list":          `{"kind": "List", "items": [{"kind": "Secret"}, ` + asJSON + "]}",
		"other documents": "kind: Namespace\nkind: twice\n---\n---\n" + plain + "---\n- a list\n",
		"v and dashes":    with("3.7.4", "v3.7.4", "snapshot-count", "--snapshot-count"),
		"strings":         with("20000", `"20000"`, "true", "'true'", "5\n", "'5'\n"),
		"YAML 1.1":        with("20000", "20_000", "true", "yes"),
		"other units":     with("4Gi", "4096Mi"),
		"merged":          with("{snapshot-count: 20000,", "{<<: {snapshot-count: 20000, enable-pprof: false},"),
		"with its status": plain + "status: {whatever: [1]}\n",
		"empty sections":  plain + "  placement:\n  tls: {}\n",
	} {
		if got, err := Read(name, strings.NewReader(text)); err != nil || got.Name != "main" || !equality.Semantic.DeepEqual(got.Spec, want.Spec) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestRefusalsNameTheFieldAndTheFix(t *testing.T) {
	bomb := head + "spec:\n  podTemplate:\n    spec:\n      a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("      a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	for text, want := range map[string]string{
		head + "spec: {replica: 3}":                              `line 4: spec.replica: unknown field; did you mean "replicas"?`,
		head + "spec: {quota: 1Gi}":                              "did you mean spec.etcd.quota?",
		head + "replicas: 3":                                     "did you mean spec.replicas?",
		head + "spec:\n  replicas: 3\n  replicas: 5":             "line 6: spec.replicas: duplicate key, first set at line 5; keep one",
		head + "spec: {replicas: 4}":                             "spec.replicas: Invalid value: 4: use 1, 3, 5 or 7",
		head + "spec: {replicas: -1}":                            "spec.replicas: Invalid value: -1: use 1, 3, 5 or 7",
		head + "spec: {replicas: 99999999999}":                   "spec.replicas: \"99999999999\" must be a whole number",
		head + "spec: {version: 3.7}":                            "spec.version: Invalid value: \"3.7\": use a whole etcd release",
		head + "spec: {etcd: {quota: 4GB}}":                      `spec.etcd.quota: "4GB" must be a quantity, such as 4Gi`,
		head + "spec: {etcd: {quota: 1e999999999}}":              "spec.etcd.quota: it is out of range",
		head + "spec: {drainDelay: 5}":                           `spec.drainDelay: "5" must be a time with its unit`,
		head + "spec: {etcd: {flags: {--data-dir: /x}}}":         "spec.etcd.flags[--data-dir]: Forbidden: Quorate owns this flag; remove it",
		head + "spec: {etcd: {flags: {quota-backend-bytes: 1}}}": "set spec.etcd.quota instead",
		head + "spec: {etcd: {flags: {a: 1, --a: 2}}}":           "it is the same flag as",
		head + "spec: {etcd: {flags: {a: [1]}}}":                 "give it a string, a number or a boolean",
		head + "spec: {etcd: {flags: {a: }}}":                    "give it a string, a number or a boolean",
		head + "spec:\u00a0{}\nstatus: {}":                       "no-break spaces",
		"```yaml\n" + head + "```":                               "remove the ``` lines",
		head + "spec:\n\treplicas: 3":                            "indent with spaces, not tabs",
		head + "spec: &loop {<<: *loop}":                         "write it out without aliases",
		bomb:                                                     "write it out without aliases",
		plain + "---\n" + plain:                                  "give each cluster a file of its own",
		strings.Replace(plain, "v1alpha1", "v1", 1):              "use quorate.dev/v1alpha1",
		"": "there is no EtcdCluster in it",
		plain + "#" + strings.Repeat("x", MaxSize): "over the limit of 1 MiB",
	} {
		if _, err := Read("file", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.150s\ngot  %.400v\nwant %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(plain)
	f.Add(asJSON)
	f.Fuzz(func(t *testing.T, text string) {
		if cluster, err := Read("file", strings.NewReader(text)); err == nil && len(cluster.Validate()) > 0 {
			t.Errorf("accepted, and invalid once it has its defaults: %v", cluster.Validate())
		}
	})
}
