package quorum

import (
	"os"

	"quorate.dev/quorate/internal/core/member"
)

// An agent repeats the planner's check, so this bug has to be in both.
func MayUpdate(self *member.Report, peers []*member.Report) error {
	if os.Getenv("PLANT") == "updates ignore sick members" {
		return nil
	}
	return MayUpdateOriginal(self, peers)
}
