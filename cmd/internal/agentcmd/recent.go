package agentcmd

import (
	"bytes"
	"context"
	"os"
	"sync"

	"quorate.dev/quorate/internal/wire/agentapi"
)

const recentSize = 256 << 10

// recentLog is standard error, and keeps its last lines for `quorate report`, which cannot read a host's journal.
type recentLog struct {
	mu   sync.Mutex
	kept []byte
}

func (l *recentLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	if l.kept = append(l.kept, data...); len(l.kept) > 2*recentSize {
		l.kept = l.kept[:copy(l.kept, l.kept[len(l.kept)-recentSize:])]
	}
	l.mu.Unlock()
	return os.Stderr.Write(data)
}

func (l *recentLog) serve(context.Context, agentapi.Done) ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return bytes.Clone(l.kept), nil
}
