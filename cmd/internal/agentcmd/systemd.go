package agentcmd

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"quorate.dev/quorate/internal/agent"
)

// notifySystemd says "ready" at once, since a machine's boot must not wait for the others'. It then shows
// the member's state in `systemctl status`, and feeds the watchdog for as long as /livez would pass.
func notifySystemd(ctx context.Context, a *agent.Agent, log *slog.Logger) {
	if os.Getenv("NOTIFY_SOCKET") == "" {
		return
	}
	interval := time.Minute
	if limit, _ := daemon.SdWatchdogEnabled(false); limit > 0 {
		interval = limit / 4
	}
	for report := a.Report(); ctx.Err() == nil; {
		status := strings.Join(strings.Fields(string(report.State)+" "+report.Detail), " ")
		message := daemon.SdNotifyReady + "\nSTATUS=" + strings.ToValidUTF8(status[:min(len(status), 500)], "")
		if a.Alive() {
			message += "\n" + daemon.SdNotifyWatchdog
		}
		if _, err := daemon.SdNotify(false, message); err != nil {
			log.Warn("systemd was not notified", "error", err)
		}
		wait, cancel := context.WithTimeout(ctx, interval)
		report = a.NextReport(wait, report.Sequence)
		cancel()
	}
}

// stopMargin is for etcd to end, and the agent after it.
const stopMargin = 30 * time.Second

// extendStop spares the unit, whose TimeoutStopSec is fixed, from knowing the drain delay.
func extendStop(grace time.Duration, log *slog.Logger) {
	if _, err := daemon.SdNotify(false, fmt.Sprint("EXTEND_TIMEOUT_USEC=", (grace+stopMargin).Microseconds())); err != nil {
		log.Warn("systemd was not told how long the stop may take", "error", err)
	}
}
