//go:build e2e

package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"quorate.dev/quorate/test/local"
)

// tool runs a program of `make e2e-aws` with none of this machine's AWS settings or proxies.
func tool(ctx context.Context, t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	dir := os.Getenv("QUORATE_AWS_TOOLS")
	if dir == "" {
		t.Fatal("run these tests with `make e2e-aws`")
	}
	program := filepath.Join(dir, name)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{
		"PATH=" + filepath.Dir(program), "HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing", "AWS_DEFAULT_REGION=eu-west-1",
	}
	return cmd
}

type moto struct {
	t        *testing.T
	endpoint string
}

func startMoto(t *testing.T) moto {
	port := fmt.Sprint(local.FreePort(t))
	m := moto{t: t, endpoint: "http://127.0.0.1:" + port}
	local.Background(t, tool(context.Background(), t, "aws/bin/moto_server", "--host=127.0.0.1", "--port="+port))
	local.Eventually(t, "moto", func() bool { code, _ := local.Get(m.endpoint + "/moto-api/"); return code == http.StatusOK })
	return m
}

func (m moto) aws(args ...string) string {
	m.t.Helper()
	cmd := tool(m.t.Context(), m.t, "aws/bin/aws", append([]string{"--endpoint-url", m.endpoint, "--output=json"}, args...)...)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("aws %s: %v\n%s", strings.Join(args, " "), err, complaints.String())
	}
	return string(out)
}

// query returns the result of a JMESPath query.
func query[T any](m moto, path string, args ...string) (result T) {
	m.t.Helper()
	if out := m.aws(append(args, "--query", path)...); json.Unmarshal([]byte(out), &result) != nil {
		m.t.Fatalf("%s of aws %s: %s", path, strings.Join(args, " "), out)
	}
	return result
}
