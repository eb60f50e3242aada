package etcdproc

import (
	"time"

	"github.com/prometheus/procfs"

	"quorate.dev/quorate/internal/core/lifecycle"
)

// Effort measures the process.
func (p *Process) Effort() lifecycle.Effort {
	var effort lifecycle.Effort
	proc, err := procfs.NewProc(p.PID())
	if err != nil {
		return effort
	}
	if stat, err := proc.Stat(); err == nil {
		effort.CPU = time.Duration(stat.CPUTime() * float64(time.Second))
		effort.Frozen = stat.State == "T" || stat.State == "t"
	}
	if io, err := proc.IO(); err == nil {
		effort.ReadBytes = io.ReadBytes
	}
	return effort
}
