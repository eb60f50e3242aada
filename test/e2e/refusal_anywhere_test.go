//go:build e2e && anywhere && linux

package e2e

import (
	"testing"
)

func TestAnInvalidSpecIsRefusedWithItsFieldNamed(t *testing.T) {
	t.Parallel()
	c := newNamespace(t)
	for spec, field := range map[string]string{
		"replicas: 4":                                                 "spec.replicas",
		"replica: 3":                                                  "spec.replica",
		"version: 3.4.30":                                             "spec.version",
		"drainDelay: 1h":                                              "spec.drainDelay",
		"healing: {after: 1s}":                                        "spec.healing.after",
		"storage: {size: 10m}":                                        "spec.storage.size",
		"etcd: {flags: {data-dir: /tmp}}":                             "spec.etcd.flags[data-dir]",
		"etcd: {flags: {cipher-suites: {a: b}}}":                      "spec.etcd.flags[cipher-suites]",
		"etcd: {flags: {ETCD_DATA_DIR: /tmp}}":                        "spec.etcd.flags[ETCD_DATA_DIR]",
		"etcd: {flags: {quota-backend-bytes: 5}}":                     "spec.etcd.flags[quota-backend-bytes]",
		"secrets: [{name: a, keys: {tls.crt: client.crt}}]":           "spec.secrets[0].keys",
		"tls: {client: Optional}, auth: {users: [{name: a}]}":         "spec.auth.users",
		"placement: {zones: [a], majorityZone: b}":                    "spec.placement.majorityZone",
		"tls: {extraNames: ['https://etcd']}":                         "spec.tls.extraNames",
		"resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}": "spec.resources.requests.memory",
		"podTemplate: {spec: {containers: [{name: etcd, image: x}]}}": "spec.podTemplate.spec.containers",
	} {
		output, err := c.tryApply(c.document(spec), "--dry-run=server")
		if contains(t, output, field); err == nil {
			t.Errorf("{%s} was accepted", spec)
		}
	}
	c.kubectl("apply", "--dry-run=server", "-f", examples)
	contains(t, c.kubectl("explain", "etcd.spec.storage.size"), "10Gi by default")

	c.apply("replicas: 0, etcd: {flags: {ETCD_QUOTA_BACKEND_BYTES: 3221225472, --cipher-suites: [a_ECDSA_, b], wal-dir: '', discovery: null, max-wals: 5}}")
	c.awaitReady()
	output, _ := c.tryApply(c.document("replicas: 0, tls: {client: Disabled}"))
	contains(t, output, "spec.tls.client", "would cut off every client")
	output, _ = c.try("kubectl", "scale", "etcd/main", "--replicas=2")
	contains(t, output, "spec.replicas", "use 1, 3, 5 or 7")
}
