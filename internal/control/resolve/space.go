package resolve

import (
	"time"

	"quorate.dev/quorate/api/v1alpha1"
	"quorate.dev/quorate/internal/core/plan"
	"quorate.dev/quorate/internal/core/window"
)

func keepHistory(s v1alpha1.Compaction) time.Duration {
	switch {
	case !unlessOff(s.Enabled):
		return 0
	case s.Keep != nil:
		return s.Keep.Duration
	}
	return v1alpha1.DefaultKeepHistory
}

func defragmentation(s v1alpha1.Defragmentation) plan.Defragmentation {
	if !unlessOff(s.Enabled) {
		return plan.Defragmentation{}
	}
	result := plan.Defragmentation{MinFree: v1alpha1.DefaultMinFree, Window: window.Window(s.Window)}
	if s.MinFree != nil {
		result.MinFree = s.MinFree.Value()
	}
	return result
}
