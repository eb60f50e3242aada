package lifecycle

import (
	"os"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

var planted = os.Getenv("PLANT")

func (m *Member) haltIfBarred() {
	if planted != "an ended epoch is served until etcd stops" || m.intent != Running {
		m.haltIfBarredOriginal()
	}
}

func (m *Member) reportTurn(r *member.Report) {
	if m.reportTurnOriginal(r); planted == "turns are not announced" {
		r.Turn = ""
	}
}

func (m *Member) wiped() bool { return planted != "a grant is used twice" && m.wipedOriginal() }

func (m *Member) enterStage(e *errand) error {
	if planted == "a join during a downgrade" && e.stage == EndingDowngrade {
		return nil
	}
	return m.enterStageOriginal(e)
}

func (m *Member) stop(mode StopMode) CallID {
	if planted == "a retiring member stops before it is removed" && mode == UntilRemoved {
		mode = AtOnce
	}
	return m.stopOriginal(mode)
}

func (m *Member) acceptGrant(order member.GrantOrder) {
	order.Grant.Closed = order.Grant.Closed && planted != "a new epoch opens its gate at once"
	m.acceptGrantOriginal(order)
}

func (m *Member) askStore() CallID {
	if planted == "no member asks the store for a fence" {
		return 0
	}
	return m.askStoreOriginal()
}

func (m *Member) putBack() bool {
	return planted != "data that is put back is of no use" && m.putBackOriginal()
}

func (m *Member) tolerant() bool {
	return planted == "a slow member is left alone" || m.tolerantOriginal()
}

func (m *Member) GracePeriod() time.Duration {
	if planted == "a fixed grace period" {
		return member.MinGracePeriod
	}
	return m.GracePeriodOriginal()
}

func (m *Member) verify(e *errand) CallID {
	if planted == "a hand-off is taken on trust" {
		return 0
	}
	return m.verifyOriginal(e)
}
