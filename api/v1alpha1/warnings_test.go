package v1alpha1

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/yaml"
)

// warned has specs, and the reason of the warning that each gets. Every entry of unwise needs one.
var warned = map[string]string{
	`{}`: "",
	`{"etcd": {"flags": {"snapshot-count": 1}}}`:          "",
	`{"etcd": {"flags": {"unsafe-no-fsync": false}}}`:     "",
	`{"etcd": {"flags": {"unsafe-no-fsync": "0"}}}`:       "",
	`{"etcd": {"flags": {"unsafe-no-fsync": true}}}`:      "UnsafeNoFsync",
	`{"etcd": {"flags": {"unsafe-no-fsync": 1}}}`:         "UnsafeNoFsync",
	`{"etcd": {"flags": {"unsafe-no-fsync": 1.0}}}`:       "UnsafeNoFsync",
	`{"etcd": {"flags": {"unsafe-no-fsync": "t"}}}`:       "UnsafeNoFsync",
	`{"etcd": {"flags": {"unsafe-no-fsync": "T"}}}`:       "UnsafeNoFsync",
	`{"etcd": {"flags": {"-unsafe-no-fsync": "True"}}}`:   "UnsafeNoFsync",
	`{"etcd": {"flags": {"--unsafe-no-fsync": "TRUE"}}}`:  "UnsafeNoFsync",
	`{"etcd": {"flags": {"ETCD_UNSAFE_NO_FSYNC": true}}}`: "UnsafeNoFsync",

	`{"auth": {"users": [{"name": "a"}, {"name": "b"}]}}`:                   "",
	`{"auth": {"enabled": false, "users": [{"name": "a"}]}}`:                "",
	`{"auth": {"enabled": false, "users": [{"name": "a"}, {"name": "b"}]}}`: "SharedWithoutAuth",

	`{"etcd": {"flags": {"compaction-sleep-interval": "1s"}}}`:                                      "",
	`{"version": "3.5.16", "etcd": {"flags": {"compaction-sleep-interval": "1s"}}}`:                 "",
	`{"version": "3.5.14", "etcd": {"flags": {"snapshot-catchup-entries": 9}}}`:                     "",
	`{"version": "3.5.11", "etcd": {"flags": {"feature-gates": "LeaseCheckpoint=true"}}}`:           "",
	`{"version": "v3.5.15", "etcd": {"flags": {"--experimental-compaction-sleep-interval": "1s"}}}`: "FlagLeftOut",
	`{"version": "3.5.13", "etcd": {"flags": {"snapshot-catchup-entries": 9}}}`:                     "FlagLeftOut",
	`{"version": "3.5.11", "etcd": {"flags": {"experimental-stop-grpc-service-on-defrag": true}}}`:  "FlagLeftOut",
	`{"version": "3.5.11", "etcd": {"flags": {"feature-gates": "StopGRPCServiceOnDefrag=true"}}}`:   "FlagLeftOut",
}

func TestFlagsThatWouldNotDoWhatTheySayAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`"flags": {"ETCD_MAX_TXN_OPS": 1, "experimental-initial-corrupt-check": true, "cors": "", "feature-gates": "LeaseCheckpoint=true"}}`: "",
		`"flags": {"snapshot-cuont": 1}}`:                                              "did you mean snapshot-count?",
		`"flags": {"initial-corrupt-check": true}}`:                                    "did you mean experimental-initial-corrupt-check?",
		`"flags": {"feature-gates": "LeaseCheckPoint=true"}}`:                          "did you mean LeaseCheckpoint?",
		`"flags": {"something-else": 1}}`:                                              "etcd has no something-else",
		`"flags": {"something-else": 1}}, "version": "3.7.99"`:                         "if this release lacks it",
		`"flags": {"cipher-suites": ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"]}}`:       "ECDSA keys",
		`"flags": {"cipher-suites": "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"}}`:       "",
		`"flags": {"memory-mlock": true, "experimental-memory-mlock": false}}`:         "experimental-memory-mlock is not used",
		`"flags": {"auto-compaction-mode": "revision"}}`:                               "auto-compaction-mode is not used",
		`"flags": {"auto-compaction-retention": 1}}, "compaction": {"keep": "5m"}`:     "in place of spec.compaction",
		`"flags": {"auto-compaction-retention": 0}}`:                                   "keeps all history",
		`"flags": {"auto-compaction-retention": 0}}, "compaction": {"enabled": false}`: "",
	} {
		var spec EtcdClusterSpec
		if err := json.Unmarshal([]byte(`{"etcd": {`+text+`}`), &spec); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if got := spec.Warnings(); want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0].Message, want)) {
			t.Errorf("%s: warned of %v, want %q", text, got, want)
		}
	}
}

func TestQuorateAndKubectlGiveTheSameWarnings(t *testing.T) {
	policies := map[string]admissionv1.ValidatingAdmissionPolicySpec{}
	for _, path := range []string{"../../deploy/chart/templates/admission.yaml", "../../deploy/install.yaml"} {
		if policies[path] = warningsPolicy(t, path); len(policies[path].Validations) != len(unwise) {
			t.Errorf("%s has %d warnings, and warnings.go %d", path, len(policies[path].Validations), len(unwise))
		}
	}
	tried := map[string]bool{}
	for text, want := range warned {
		var spec EtcdClusterSpec
		if err := json.Unmarshal([]byte(text), &spec); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		var reasons, messages []string
		for _, warning := range spec.Warnings() {
			reasons, messages = append(reasons, warning.Reason), append(messages, warning.Message)
		}
		if tried[want] = true; strings.Join(reasons, " ") != want {
			t.Errorf("%s: warned of %v, want %q", text, reasons, want)
		}
		for path, policy := range policies {
			if got := admit(t, policy, text); !slices.Equal(got, messages) {
				t.Errorf("%s: %s says %q, want %q", text, path, got, messages)
			}
		}
	}
	for _, entry := range unwise {
		if !tried[entry.Reason] {
			t.Errorf("no spec is tried for %s", entry.Reason)
		}
	}
}

func warningsPolicy(t *testing.T, path string) admissionv1.ValidatingAdmissionPolicySpec {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil || !strings.Contains(string(data), "policyName: warnings.quorate.dev\n  validationActions: [Warn]") {
		t.Fatalf("%s does not bind the policy to Warn: %v", path, err)
	}
	for text := range strings.SplitSeq(string(data), "\n---\n") {
		var policy admissionv1.ValidatingAdmissionPolicy
		if yaml.Unmarshal([]byte(text), &policy) == nil && policy.Kind == "ValidatingAdmissionPolicy" && policy.Name == "warnings.quorate.dev" {
			return policy.Spec
		}
	}
	t.Fatalf("%s has no policy for warnings", path)
	return admissionv1.ValidatingAdmissionPolicySpec{}
}

// admit evaluates a policy as the API server does, and returns its messages.
func admit(t *testing.T, policy admissionv1.ValidatingAdmissionPolicySpec, specJSON string) (messages []string) {
	t.Helper()
	var spec map[string]any
	env, err := cel.NewEnv(cel.OptionalTypes(), cel.Variable("object", cel.DynType), cel.Variable("variables", cel.DynType))
	if err != nil || json.Unmarshal([]byte(specJSON), &spec) != nil {
		t.Fatalf("%s: %v", specJSON, err)
	}
	variables := map[string]any{}
	evaluate := func(expression string) any {
		tree, issues := env.Compile(expression)
		if issues.Err() != nil {
			t.Fatal(issues.Err())
		}
		program, err := env.Program(tree)
		if err != nil {
			t.Fatal(err)
		}
		value, _, err := program.Eval(map[string]any{"object": map[string]any{"spec": spec}, "variables": variables})
		if err != nil {
			t.Fatalf("%s on %s: %v", expression, specJSON, err)
		}
		return value
	}
	for _, variable := range policy.Variables {
		variables[variable.Name] = evaluate(variable.Expression)
	}
	for _, validation := range policy.Validations {
		if evaluate(validation.Expression) != types.True {
			messages = append(messages, validation.Message)
		}
	}
	return messages
}
