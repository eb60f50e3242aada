package quorum

import (
	"os"

	"quorate.dev/quorate/internal/core/member"
)

var planted = os.Getenv("PLANT")

func MayLeave(self *member.Report, peers []*member.Report) error {
	if planted == "turns with no quorum check" {
		return Exclusive(peers)
	}
	return MayLeaveOriginal(self, peers)
}

// The planner's half of this bug is in its plant.
func MayChange(order member.MembershipOrder, self *member.Report, peers []*member.Report) error {
	if planted == "every peer secured at once" && order.Change == member.Secure {
		return nil
	}
	return MayChangeOriginal(order, self, peers)
}
