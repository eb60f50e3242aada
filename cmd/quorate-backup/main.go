// Command quorate-backup is the agent's worker for backups and restores. quorate can do the same, at twice the size.
package main

import (
	"os"

	_ "quorate.dev/quorate/internal/backup/clouds"
	_ "quorate.dev/quorate/internal/backup/clouds/others"
	"quorate.dev/quorate/internal/backup/worker"
)

func main() { os.Exit(worker.Main()) }
