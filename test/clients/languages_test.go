//go:build e2e && linux

package clients

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/wire/pki"
	"quorate.dev/quorate/test/local"
)

const javaLibraries = "grpc-* netty-* guava.jar jctools-core.jar perfmark-api.jar"

func TestGRPCInOtherLanguagesFailsNoRequest(t *testing.T) {
	var jars []string
	for pattern := range strings.FieldsSeq(javaLibraries) {
		found, _ := filepath.Glob("/usr/share/java/" + pattern)
		jars = append(jars, found...)
	}
	libraries := t.TempDir() // Netty loads its TLS library under no other name.
	if out, err := exec.CommandContext(t.Context(), "sh", "-c", `cp /usr/lib/*/jni/libnetty-tcnative.so "$0/libnetty_tcnative.so"`, libraries).CombinedOutput(); err != nil {
		t.Fatalf("run this test with `make e2e-clients`: %s", out)
	}
	c := local.Up(t, "")
	outputs := map[string]func() string{}
	for name, argv := range map[string][]string{
		"Python": {"/usr/bin/python3", "testdata/put.py"},
		"Node":   {"node", "testdata/put.js"},
		"Java":   {"java", "-Djava.library.path=" + libraries, "-cp", strings.Join(jars, ":"), "testdata/Put.java"},
	} {
		addresses := strings.ReplaceAll(strings.Join(c.Endpoints(), ","), "https://", "")
		cmd := exec.CommandContext(context.Background(), argv[0], append(argv[1:], credential(c, ""), addresses)...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "NODE_PATH=" + os.Getenv("NODE_PATH")} // No proxy applies.
		outputs[name] = local.Background(t, cmd)
	}
	allWrite := func() {
		for name, output := range outputs {
			before := strings.Count(output(), "written")
			local.Eventually(t, "a write from "+name, func() bool { return strings.Count(output(), "written") > before })
		}
	}
	allWrite()
	c.Apply(split)
	allWrite()
	c.Run("restart", "--wait")
	allWrite()
	for name, output := range outputs {
		t.Logf("%s: %d writes", name, strings.Count(output(), "written"))
		for line := range strings.Lines(output()) {
			if strings.HasPrefix(line, "failed") {
				t.Errorf("%s %s", name, line)
			}
		}
	}
}

func TestCurlAndPrometheusReachSplitListeners(t *testing.T) {
	c, dir, port := local.Up(t, split), t.TempDir(), local.FreePort(t)
	ca, cert, key := credential(c, pki.CACert), credential(c, pki.TLSCert), credential(c, pki.TLSKey)
	targets := strings.ReplaceAll(strings.Join(c.Endpoints(), `", "`), "https://", "")
	config := fmt.Sprintf(`scrape_configs: [{job_name: etcd, scrape_interval: 1s, scheme: https, static_configs: [{targets: ["%s"]}],
  tls_config: {ca_file: %q, cert_file: %q, key_file: %q}}]`, targets, ca, cert, key)
	if err := os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	local.Background(t, exec.CommandContext(context.Background(), "prometheus",
		"--config.file", filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path", dir, fmt.Sprint("--web.listen-address=127.0.0.1:", port)))
	check := func() {
		local.Eventually(t, "Prometheus to scrape every member", func() bool {
			_, body := local.Get(fmt.Sprintf("http://127.0.0.1:%d/api/v1/query?query=sum(etcd_server_has_leader)", port))
			return strings.Contains(body, `"3"]`)
		})
		for _, protocol := range []string{"--http1.1", "--http2"} {
			out, _ := exec.CommandContext(t.Context(), "curl", "-sS", "--noproxy", "*", protocol, "--cacert", ca, "--cert", cert, "--key", key,
				c.Endpoints()[0]+"/v3/kv/put", "-d", `{"key": "aw=="}`).CombinedOutput()
			local.Says(t, string(out), `"revision"`)
		}
	}
	check()
	c.Run("restart", "--wait")
	check()
}
