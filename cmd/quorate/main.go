// Command quorate is the command line and the operator. It also links etcd and the agent, so that
// `quorate up` needs nothing else.
package main

import (
	"os"

	"go.etcd.io/etcd/server/v3/etcdmain"

	"quorate.dev/quorate/cmd/internal/agentcmd"
	_ "quorate.dev/quorate/internal/backup/clouds"
	"quorate.dev/quorate/internal/backup/job"
	"quorate.dev/quorate/internal/backup/worker"
	"quorate.dev/quorate/internal/cli"
	"quorate.dev/quorate/internal/kube/operator"
	"quorate.dev/quorate/internal/kube/remote"
)

func main() {
	// These handle their own flags and signals.
	if len(os.Args) > 1 {
		switch os.Args[1] {
		case "etcd":
			etcdmain.Main(os.Args[1:])
			return
		case job.Verb:
			os.Exit(worker.Main())
		case "agent":
			os.Exit(agentcmd.Main(os.Args[2:]))
		}
	}
	root := cli.New(os.Args[0], newKubernetes())
	root.AddCommand(operator.Command(), remote.ProbeCommand())
	os.Exit(cli.Execute(root, os.Stderr))
}
