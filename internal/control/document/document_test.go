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
	const flags = "{snapshot-count: 20000, enable-pprof: true}"
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for name, text := range map[string]string{
		"BOM and CRLF":      "\uFEFF" + with("\n", "\r\n"),
		"UTF-16":            utf16LE(plain),
		"comments":          "# ours\n---\n" + with("5\n", "5 # odd\n") + "...\n",
		"JSON":              asJSON,
		"a list":            `{"kind": "List", "items": [{"kind": "Secret"}, ` + asJSON + "]}",
		"other documents":   "kind: Namespace\nkind: twice\n---\n---\n" + plain + "---\n- a list\n",
		"v and dashes":      with("3.7.4", "v3.7.4", "snapshot-count", "--snapshot-count"),
		"strings":           with("20000", `"20000"`, "true", "'true'", "5\n", "'5'\n"),
		"YAML 1.1":          with("20000", "20_000", "true", "yes"),
		"other units":       with("4Gi", "4096Mi"),
		"merged":            with("{snapshot-count: 20000,", "{<<: {snapshot-count: 20000, enable-pprof: false},"),
		"with its status":   plain + "status: {whatever: [1]}\n",
		"variables":         with("snapshot-count", "ETCD_SNAPSHOT_COUNT", "    quota: 4Gi\n", "", "true}", "true, ETCD_QUOTA_BACKEND_BYTES: 4294967296}"),
		"empty values":      with("true}", "true, wal-dir: , cors: '', ETCD_DISCOVERY: '', cipher-suites: [], quota-backend-bytes: 0}"),
		"lists of one":      with("20000", "[20000]"),
		"arguments":         with(flags, "[--snapshot-count=20000, --enable-pprof, --cors=]"),
		"extraArgs":         with(flags, `[{name: snapshot-count, value: "20000"}, {name: ETCD_ENABLE_PPROF, value: "true"}]`),
		"no colons":         with(flags, "{--snapshot-count=20000, enable-pprof: true}"),
		"a command's lines": with(flags, "|\n      --snapshot-count 20000 \\\n      --enable-pprof"),
		"a variables file":  with(flags, "|\n      # tuned\n      ETCD_SNAPSHOT_COUNT=\"20000\"\n\n      export ETCD_ENABLE_PPROF=true\n      ETCD_WAL_DIR=\"\""),
		"empty sections":    plain + "  placement:\n  tls: {}\n",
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
	long := strings.Repeat("x", 100_000)
	longText := head + "spec: {podTemplate: {spec: {a: &a " + long + ", b: [" + strings.Repeat("*a,", 10_000) + "]}}}"
	for text, want := range map[string]string{
		head + "spec: {replica: 3}":                                                   `line 4: spec.replica: unknown field; did you mean "replicas"?`,
		head + "spec: {quota: 1Gi}":                                                   "did you mean spec.etcd.quota?",
		head + "replicas: 3":                                                          "did you mean spec.replicas?",
		head + "spec:\n  replicas: 3\n  replicas: 5":                                  "line 6: spec.replicas: duplicate key, first set at line 5; keep one",
		head + "spec: {replicas: 4}":                                                  "spec.replicas: Invalid value: 4: use 1, 3, 5 or 7",
		head + "spec: {replicas: -1}":                                                 "spec.replicas: Invalid value: -1: use 1, 3, 5 or 7",
		head + "spec: {replicas: 99999999999}":                                        "spec.replicas: \"99999999999\" must be a whole number",
		head + "spec: {version: 3.7}":                                                 "spec.version: Invalid value: \"3.7\": use a whole etcd release",
		head + "spec: {etcd: {quota: 4GB}}":                                           `spec.etcd.quota: "4GB" must be a quantity, such as 4Gi`,
		head + "spec: {etcd: {quota: 1e999999999}}":                                   "spec.etcd.quota: it is out of range",
		head + "spec: {etcd: {prefixMetrics: 201}}":                                   "use a number from 0 to 200",
		head + "spec: {drainDelay: 5}":                                                `spec.drainDelay: "5" must be a time with its unit`,
		head + "spec: {etcd: {flags: {--data-dir: /x}}}":                              "spec.etcd.flags[--data-dir]: Forbidden: Quorate owns this flag; remove it",
		head + "spec: {etcd: {flags: {quota-backend-bytes: 1}}}":                      "set spec.etcd.quota instead",
		head + "spec: {etcd: {flags: {a: 1, --a: 2}}}":                                "it is the same flag as",
		head + "spec: {etcd: {flags: {a: [[1]]}}}":                                    "give it a string, a number or a boolean",
		head + "spec: {etcd: {flags: {a: {b: 1}}}}":                                   "give it a string, a number or a boolean",
		head + "spec: {etcd: {flags: {ETCD_DATA_DIR: /x}}}":                           "Quorate owns this flag",
		head + "spec: {etcd: {flags: [--a=1, --a=2]}}":                                "duplicate key",
		head + "spec: {etcd: {flags: --a=1 --b=2}}":                                   "write a flag as its name and its value",
		head + "spec: {etcd: {flags: [{a: 1}]}}":                                      "write each flag in a list as",
		head + "spec: {etcd: {quota: 1Gi, flags: {quota-backend-bytes: 2147483648}}}": "gives another size",
		head + "spec: {tls: {client: Optional}, auth: {users: [{name: a}]}}":          "users[0].credential: Required",
		head + "spec: {tls: {client: Disabled}, auth: {tokens: Simple}}":              "agents need JWT",
		head + "spec: {auth: {users: [{name: a, keys: [{key: b, rangeEnd: a}]}]}}":    "must sort after the key",
		head + "spec: {secrets: [{name: a, user: b}]}":                                "add it to spec.auth.users",
		head + "spec: {secrets: [{name: a}, {name: a}]}":                              "list each Secret once",
		head + "spec: {secrets: [{name: a, keys: {tls.crt: client.crt}}]}":            "the Secret's key first",
		head + "spec: {secrets: [{name: a, keys: {../b: tls.crt}}]}":                  "use letters, digits",
		head + "spec: {secrets: [{name: a, keys: {b: password}}]}":                    "root has no password",
		longText: "write it out without aliases",
		strings.Replace(longText, long, "{? "+long+" : 1}", 1): "write it out without aliases",
		head + "spec:\u00a0{}\nstatus: {}":                     "no-break spaces",
		"```yaml\n" + head + "```":                             "remove the ``` lines",
		head + "spec:\n\treplicas: 3":                          "indent with spaces, not tabs",
		head + "spec: &loop {<<: *loop}":                       "write it out without aliases",
		bomb:                                                   "write it out without aliases",
		plain + "---\n" + plain:                                "give each cluster a file of its own",
		strings.Replace(plain, "v1alpha1", "v1", 1):            "use quorate.dev/v1alpha1",
		"": "there is no EtcdCluster in it",
		plain + "#" + strings.Repeat("x", MaxSize): "over the limit of 1 MiB",
	} {
		if _, err := Read("file", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.150s\ngot  %.400v\nwant %s", text, err, want)
		}
	}
}

func TestAListIsJoinedWithCommas(t *testing.T) {
	got, err := Read("file", strings.NewReader(head+"spec: {etcd: {flags: {cipher-suites: [A, B,]}}}"))
	if err != nil || got.Spec.Etcd.Flags["cipher-suites"] != "A,B" {
		t.Errorf("%+v, %v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(head + "spec: {etcd: {flags: [--a=1, {name: ETCD_QUOTA_BACKEND_BYTES, value: '2147483648'}]}}")
	f.Add(plain)
	f.Add(asJSON)
	f.Fuzz(func(t *testing.T, text string) {
		if cluster, err := Read("file", strings.NewReader(text)); err == nil && len(cluster.Validate()) > 0 {
			t.Errorf("accepted, and invalid once it has its defaults: %v", cluster.Validate())
		}
	})
}
