package etcdproc

import (
	"time"

	"github.com/prometheus/procfs"
)

// Effort is the work that a process has done so far. It is zero where there is no /proc.
type Effort struct {
	CPU       time.Duration
	ReadBytes uint64
	// Frozen is set while a signal or a debugger has stopped the process.
	Frozen bool
}

// Effort measures the process.
func (p *Process) Effort() Effort {
	var effort Effort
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
