//go:build compat

package compat

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"quorate.dev/quorate/test/compat/surface"
)

var (
	flagLine  = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)
	verbLine  = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
	agentLine = regexp.MustCompile(`(?m)^  (quorate-agent .*?)(?:  |$)`)
)

func help(t *testing.T, program string, args ...string) (string, error) {
	out, err := exec.CommandContext(t.Context(), program, append(slices.Clone(args), "--help")...).CombinedOutput()
	return string(out), err
}

// addVerb lists a verb with its flags, and every verb below it, as --help shows them.
func addVerb(t *testing.T, set surface.Set, program string, verb ...string) {
	name := strings.Join(append([]string{"quorate"}, verb...), " ")
	text, _ := help(t, program, verb...)
	_, usage, found := strings.Cut(text, "Usage:\n  "+name+" ")
	if !found {
		return
	}
	set[name] = true
	for _, match := range flagLine.FindAllStringSubmatch(usage, -1) {
		set[name+" "+match[2]] = true
		if match[1] != "" {
			set[name+" "+match[1]+" for "+match[2]] = true
		}
	}
	for _, match := range verbLine.FindAllStringSubmatch(usage, -1) {
		addVerb(t, set, program, append(slices.Clone(verb), match[1])...)
	}
}

func commandLine(t *testing.T, a age) surface.Set {
	set, program := surface.Set{}, a.quorate(t)
	addVerb(t, set, program)

	// Help leaves out the verb that a drill runs in a pod, and most of kubectl's flags.
	addVerb(t, set, program, "probe-traffic")
	kubectl := pflag.NewFlagSet("", pflag.ContinueOnError)
	genericclioptions.NewConfigFlags(false).AddFlags(kubectl)
	kubectl.VisitAll(func(flag *pflag.Flag) {
		if _, err := help(t, program, "status", "--"+flag.Name+"=1"); err == nil {
			set["quorate status --"+flag.Name] = true
		}
	})

	for _, agent := range [][]string{{a.agent(t)}, {program, "agent"}} {
		text, _ := help(t, agent[0], agent[1:]...)
		for _, match := range agentLine.FindAllStringSubmatch(text, -1) {
			set[strings.Join(append(agent[1:], match[1]), ": ")] = true
		}
	}
	return set
}

func TestNoVerbOrFlagIsGone(t *testing.T) {
	before := commandLine(t, old)
	// One of each kind shows that the help was understood.
	surface.Kept(t, "the reading of the old help", surface.Set{
		"quorate backup export --revision": true, "quorate apply -f for --file": true, "quorate operator --agent-image": true,
		"quorate probe-traffic": true, "quorate status --token": true, "quorate-agent install DIR": true,
	}, before)
	surface.Kept(t, "verbs and flags", before, commandLine(t, today))
}
