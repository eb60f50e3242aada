package agent

import (
	"context"
	"time"
)

// signal wakes a loop. Signals that come while the loop works count as one.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// await returns on a signal or after the limit. It reports whether ctx is still live.
func (s signal) await(ctx context.Context, limit time.Duration) bool {
	select {
	case <-s:
	case <-time.After(limit):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func sleep(ctx context.Context, d time.Duration) bool { return signal(nil).await(ctx, d) }
