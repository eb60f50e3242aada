package v1alpha1_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"quorate.dev/quorate/api/v1alpha1"
)

func document(t *testing.T, spec string) *v1alpha1.EtcdCluster {
	t.Helper()
	cluster := &v1alpha1.EtcdCluster{}
	text := "{apiVersion: quorate.dev/v1alpha1, kind: EtcdCluster, metadata: {name: main}, spec: {" + spec + "}}"
	if err := yaml.UnmarshalStrict([]byte(text), cluster); err != nil {
		t.Fatal(err)
	}
	return cluster
}

func TestValidUpkeepIsAccepted(t *testing.T) {
	for _, spec := range []string{
		`compaction: {keep: 1s}, defragmentation: {minFree: 1Mi, window: "Sat,Sun 23:00-01:00"}`,
		`version: 3.7.4, etcd: {flags: {experimental-initial-corrupt-check: true, enable-v2: false}}`,
		`version: 3.6.13, etcd: {listeners: Split, flags: {client-crl-file: revoked}}`,
		`version: 3.5.36, etcd: {flags: {feature-gates: LeaseCheckpoint=true}}`,
		`tls: {ca: ours, extraNames: ["*.db.example", 10.0.0.1, "fd00::1"]}`,
		`auth: {users: [{name: app, permissions: [{prefix: ""}, {prefix: /a, access: Read}]}]}`,
		`adopt: {endpoints: ["http://[fd00::1]:2379", "https://etcd-0:2379/"], credentials: old, mode: Join}`,
	} {
		if errs := document(t, spec).Validate(); len(errs) > 0 {
			t.Errorf("%s: %v", spec, errs)
		}
	}
}

func TestInvalidUpkeepNamesItsField(t *testing.T) {
	for spec, field := range map[string]string{
		`compaction: {keep: 10ms}`:                                                       "compaction.keep",
		`defragmentation: {minFree: 100m}`:                                               "defragmentation.minFree",
		`defragmentation: {window: nightly}`:                                             "defragmentation.window",
		`version: 3.6.17, etcd: {flags: {enable-v2: true}}`:                              "etcd.flags[enable-v2]",
		`version: 3.6.12, etcd: {listeners: Split, flags: {--client-crl-file: revoked}}`: "etcd.listeners",
		`etcd: {listeners: split}`:                                                       "etcd.listeners",
		`version: 3.5.36, etcd: {flags: {max-learners: 2}}`:                              "etcd.flags[max-learners]",
		`tls: {ca: ours, issuer: {name: theirs}}`:                                        "tls.issuer",
		`tls: {extraNames: ["https://db.example"]}`:                                      "tls.extraNames[0]",
		`auth: {users: [{name: root}]}`:                                                  "auth.users[0].name",
		`auth: {users: [{name: ../app}]}`:                                                "auth.users[0].name",
		`auth: {users: [{name: app}, {name: app}]}`:                                      "auth.users[1].name",
		`auth: {users: [{name: app, permissions: [{prefix: /a, access: read}]}]}`:        "auth.users[0].permissions[0].access",
		`auth: {users: [{name: app, permissions: [{prefix: /a}, {prefix: /a}]}]}`:        "auth.users[0].permissions[1].prefix",
		`tls: {client: Disabled}, auth: {users: [{name: app, credential: Certificate}]}`: "auth.users[0].credential",
		"auth: {users: [" + strings.Repeat("{name: a},", v1alpha1.MaxUsers+1) + "]}":     "auth.users",
		`adopt: {endpoints: []}`:                                                         "adopt.endpoints",
		`adopt: {endpoints: ["http://etcd-0"]}`:                                          "adopt.endpoints[0]",
		`adopt: {endpoints: ["http://root:secret@etcd:2379"]}`:                           "adopt.endpoints[0]",
		`adopt: {endpoints: ["https://etcd-0:2379"]}`:                                    "adopt.credentials",
		`adopt: {endpoints: ["http://etcd-0:2379"], mode: takeover}`:                     "adopt.mode",
	} {
		errs := document(t, spec).Validate()
		if len(errs) != 1 || errs[0].Field != "spec."+field || strings.Contains(fmt.Sprint(errs), "secret") {
			t.Errorf("%.80s: got %v, want one error at %s", spec, errs, field)
		}
	}
}

func TestChangesThatWouldCutClientsOffAreRefused(t *testing.T) {
	const adopt = `adopt: {endpoints: ["http://etcd-0:2379"]}`
	for change, refused := range map[[2]string]bool{{"", "tls: {client: Disabled}"}: true, {"", adopt}: true, {adopt, ""}: false} {
		before, after := document(t, change[0]).Spec, document(t, change[1]).Spec
		before.Default()
		after.Default()
		if errs := after.ValidateChange(&before); (len(errs) > 0) != refused {
			t.Errorf("from %q to %q: %v", change[0], change[1], errs)
		}
	}
}
