package main

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"quorate.dev/quorate/internal/cli"
)

// noFlags leaves kubectl's flags out. No command runs here, so nothing else of it is called.
type noFlags struct{ cli.Kubernetes }

func (noFlags) AddFlags(*pflag.FlagSet) {}

func cliPage() []byte {
	root := cli.New("quorate", noFlags{})
	var page bytes.Buffer
	fmt.Fprintf(&page, "%s# The command line\n\n%s\n\n```text\n%s```\n\n`quorate completion bash|zsh|fish|powershell` prints a script for a shell's completion.\n",
		notice, root.Long, root.PersistentFlags().FlagUsages())
	writeCommands(&page, root)
	return page.Bytes()
}

func writeCommands(page *bytes.Buffer, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.HasSubCommands() || cmd.Hidden {
			writeCommands(page, cmd)
			continue
		}
		fmt.Fprintf(page, "\n## %s\n\n%s\n\n```text\n%s\n", cmd.CommandPath(), cmp.Or(cmd.Long, cmd.Short+"."), cmd.UseLine())
		if cmd.HasLocalFlags() {
			fmt.Fprintf(page, "\n%s", cmd.LocalFlags().FlagUsages())
		}
		if cmd.HasExample() {
			fmt.Fprintf(page, "\nFor example:\n%s\n", cmd.Example)
		}
		page.WriteString("```\n")
	}
}
