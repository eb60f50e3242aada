package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/internal/control/document"
	"quorate.dev/quorate/test/etcdbuild"
	"quorate.dev/quorate/test/local"
)

const root = "../.."

var (
	fenced  = regexp.MustCompile("(?ms)^ *```([a-z]+)\n(.*?)^ *```$")
	link    = regexp.MustCompile(`\]\(([^)#:]*)(#[^)]*)?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	// A command is in a block or in backticks, and ends where the shell or the sentence takes over.
	command = regexp.MustCompile("(?m)(?:^ *(?:\\$ |kubectl )?|[`(])quorate ([a-z][^`|>#)\n;\\\\]*)")
	target  = regexp.MustCompile("(?m)(?:^|`)make ([a-z][a-z0-9-]*)")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func pages() []string {
	return slices.Concat(must(filepath.Glob(root+"/docs/*.md")), must(filepath.Glob(root+"/examples/recipes/*/README.md")), []string{root + "/README.md"})
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages() {
		for _, match := range link.FindAllStringSubmatch(read(page), -1) {
			path := filepath.Join(filepath.Dir(page), match[1])
			if match[1] == "" {
				path = page
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if match[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(read(path), -1), func(title []string) bool {
				return "#"+strings.NewReplacer(" ", "-", ",", "", "`", "", ":", "", "'", "").Replace(strings.ToLower(title[1])) == match[2]
			}) {
				t.Errorf("%s: %s has no heading %s", page, path, match[2])
			}
		}
	}
}

func TestEveryTestThatIsNamedExists(t *testing.T) {
	var sources strings.Builder
	for _, depth := range []string{"*", "*/*", "*/*/*"} {
		for _, path := range must(filepath.Glob(root + "/" + depth + "/*_test.go")) {
			sources.WriteString(read(path))
		}
	}
	for _, page := range pages() {
		for _, name := range regexp.MustCompile("`(Test[A-Z0-9]\\w+)`").FindAllStringSubmatch(read(page), -1) {
			if !strings.Contains(sources.String(), "\nfunc "+name[1]+"(") {
				t.Errorf("%s: there is no %s", page, name[1])
			}
		}
	}
}

func TestEveryCommandAndTargetExists(t *testing.T) {
	var makefiles string
	for _, path := range append(must(filepath.Glob(root+"/*.mk")), root+"/Makefile") {
		makefiles += read(path)
	}
	c, helps := local.New(t), map[string]string{}
	for _, page := range slices.DeleteFunc(pages(), func(page string) bool { return filepath.Base(page) == "cli.md" }) {
		for _, match := range target.FindAllStringSubmatch(read(page), -1) {
			if !strings.Contains(makefiles, "\n"+match[1]+":") {
				t.Errorf("%s: there is no make target %s", page, match[1])
			}
		}
		for _, match := range command.FindAllStringSubmatch(read(page), -1) {
			words := strings.Fields(match[1])
			verb := words[:1]
			if slices.Contains([]string{"member", "certs", "backup", "hosts", "aws"}, words[0]) && len(words) > 1 {
				verb = words[:2]
			}
			name := strings.Join(verb, " ")
			if helps[name] == "" {
				helps[name], _ = c.Try(append(slices.Clone(verb), "--help")...)
			}
			for _, word := range append(words, "quorate "+name) {
				if flag, _, _ := strings.Cut(word, "="); (strings.HasPrefix(word, "-") || strings.Contains(word, " ")) && !strings.Contains(helps[name], flag) {
					t.Errorf("%s: `quorate %s`: the help does not know %s", page, match[1], flag)
				}
			}
		}
	}
}

func TestEveryDocumentIsValid(t *testing.T) {
	texts := map[string][]string{}
	for _, page := range pages() {
		for _, block := range fenced.FindAllStringSubmatch(read(page), -1) {
			if block[1] == "yaml" && strings.HasPrefix(block[2], "spec:") {
				block[2] = "apiVersion: quorate.dev/v1alpha1\nkind: EtcdCluster\n" + block[2]
			}
			texts[page] = append(texts[page], block[2])
		}
	}
	for _, example := range append(must(filepath.Glob(root+"/examples/kubernetes/*.yaml")), must(filepath.Glob(root+"/examples/recipes/*/cluster.yaml"))...) {
		texts[example] = []string{read(example)}
	}
	checked := 0
	for name, blocks := range texts {
		for _, text := range blocks {
			if strings.Contains(text, "\nkind: EtcdCluster\n") && !strings.Contains(text, "<<") {
				if _, err := document.Read(name, strings.NewReader(text)); err != nil {
					t.Error(err)
				}
				checked++
			}
		}
	}
	if checked < 10 {
		t.Errorf("only %d documents were found", checked)
	}
}

func shell(t *testing.T, c *local.Cluster, dir, script string, programs ...string) {
	t.Helper()
	path := os.Getenv("PATH")
	for _, program := range append(programs, must(local.Program())) {
		path = filepath.Dir(program) + ":" + path
	}
	cmd := exec.CommandContext(c.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), c.Env, []string{"PATH=" + path})
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s\n%v\n%s", script, err, out)
	}
}

// Each of these examples begins with the command that takes it.
func TestExamplesForHostsRender(t *testing.T) {
	for _, example := range must(filepath.Glob(root + "/examples/hosts/*.yaml")) {
		dir, text := t.TempDir(), read(example)
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(example)), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		first, _, _ := strings.Cut(text, "\n")
		shell(t, local.New(t), dir, strings.TrimPrefix(first, "# ")+"\ntest -d prod")
	}
}

// TestCommandsRun follows the pages that work on a local cluster from top to bottom, as a reader would.
func TestCommandsRun(t *testing.T) {
	etcdctl := must(etcdbuild.Etcdctl(t.Context()))
	for _, page := range []string{"operations.md", "upkeep.md", "users.md"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			c, dir := local.Up(t, ""), t.TempDir()
			for _, block := range fenced.FindAllStringSubmatch(read(filepath.Join(root, "docs", page)), -1) {
				first, _, _ := strings.Cut(block[2], "\n")
				if name, named := strings.CutPrefix(first, "# "); named && block[1] == "yaml" {
					if err := os.WriteFile(filepath.Join(dir, name), []byte(block[2]), 0o600); err != nil {
						t.Fatal(err)
					}
				}
				if block[1] == "sh" {
					shell(t, c, dir, block[2], etcdctl)
				}
			}
		})
	}
}

// Each of AWS's two controllers reads only its own annotations, and the older one makes a public balancer by default.
func TestTheExamplesLoadBalancerIsInternalUnderEitherController(t *testing.T) {
	example := read(root + "/examples/kubernetes/load-balancer.yaml")
	for _, annotation := range []string{"type: external", "scheme: internal", `internal: "true"`} {
		if !strings.Contains(example, "service.beta.kubernetes.io/aws-load-balancer-"+annotation) {
			t.Errorf("it lacks %s", annotation)
		}
	}
}
