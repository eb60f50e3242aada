//go:build e2e && linux

package hosts

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"quorate.dev/quorate/test/hosts/nspawn"
	"quorate.dev/quorate/test/local"
)

// checkUserDataOfAWS only checks it. Its units are never started, since they would call AWS.
func checkUserDataOfAWS(t *testing.T, m *nspawn.Machine) {
	t.Helper()
	text, err := local.New(t).Command(t.Context(), "aws", "render", "-f", "../../examples/hosts/aws.yaml").Output()
	if err != nil {
		t.Fatal(err)
	}
	var template map[string]any
	if err := yaml.Unmarshal(text, &template); err != nil {
		t.Fatal(err)
	}
	for _, key := range []string{"Resources", "Instance10x0x0x4", "Properties", "UserData", "Fn::Base64"} {
		template = template[key].(map[string]any)
	}
	fill := strings.NewReplacer("${Volume}", "0123abcd", "${Files}", "bucket", "${AWS::Region}", "eu-west-1")
	userData := fill.Replace(template["Fn::Sub"].([]any)[0].(string))
	var config struct {
		Files []struct{ Path, Content string } `yaml:"write_files"`
	}
	if err := yaml.Unmarshal([]byte(userData), &config); err != nil || len(userData) > 1<<10 || strings.Contains(userData, "${") {
		t.Fatalf("%v, in %d bytes:\n%s", err, len(userData), userData)
	}
	m.Write("root/aws/user-data", userData)
	for _, file := range config.Files {
		m.Write("root/aws"+file.Path, file.Content)
	}
	m.Run("cloud-init schema --config-file /root/aws/user-data")
	if out := m.Run("systemd-analyze verify /root/aws/etc/systemd/system/*"); out != "" {
		t.Errorf("systemd-analyze verify: %s", out)
	}
}
