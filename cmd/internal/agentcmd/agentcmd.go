// Package agentcmd is the agent's command line. It links no Kubernetes client.
package agentcmd

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"quorate.dev/quorate/internal/sys/version"
)

const usage = `Usage:
  quorate-agent run [--config FILE]   run one member; the default is the JSON in $QUORATE_AGENT_CONFIG
  quorate-agent install DIR           copy this program and the backup worker into DIR
  quorate-agent version

SIGTERM stops the member at its turn. SIGINT stops it at once.`

// Main runs the command, and returns the exit code.
func Main(args []string) int {
	if err := dispatch(args); err != nil {
		fmt.Fprintln(os.Stderr, "quorate-agent:", err)
		return 1
	}
	return 0
}

func dispatch(args []string) error {
	switch {
	case len(args) == 0:
	case args[0] == "run":
		flags := flag.NewFlagSet("run", flag.ContinueOnError)
		path := flags.String("config", "", "the member's configuration")
		if err := flags.Parse(args[1:]); err != nil {
			return err
		}
		config, err := readConfig(*path)
		if err != nil {
			return err
		}
		return run(config)
	case args[0] == "install" && len(args) == 2:
		return install(args[1])
	case args[0] == "version":
		fmt.Println("quorate-agent", version.Version)
		return nil
	case args[0] == "--help" || args[0] == "-h":
		fmt.Println(usage)
		return nil
	}
	return errors.New("unknown command\n" + strings.TrimSpace(usage))
}
