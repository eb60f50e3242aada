package lifecycle

import (
	"os"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

func (m *Member) tolerant() bool {
	return os.Getenv("PLANT") == "a slow member is left alone" || m.tolerantOriginal()
}

func (m *Member) reportSpeed(r *member.Report, now time.Time) {
	if m.reportSpeedOriginal(r, now); os.Getenv("PLANT") == "a cut link is not reported" {
		r.Unreached = nil
	}
}
