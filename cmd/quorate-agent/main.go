// Command quorate-agent runs one etcd member.
package main

import (
	"os"

	"quorate.dev/quorate/cmd/internal/agentcmd"
)

func main() { os.Exit(agentcmd.Main(os.Args[1:])) }
