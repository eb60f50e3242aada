package lifecycle

import (
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

// heedEpochs reads every report that the member gets for news of a later epoch. Reports may be nil.
func (m *Member) heedEpochs(peers []*member.Report) {
	for _, peer := range keep(peers, func(*member.Report) bool { return m.stored.Grant != nil }) {
		m.heedEpoch(peer.Epoch)
		// Only the member that writes backups reads the store, and it may have taken the quorum with it. Its word is
		// not enough: it may have been down while a person lifted the fence.
		if peer.Superseded && peer.Token == m.stored.Grant.Token && m.etcd != nil && m.now.Sub(m.inquiry.at) > inquiryPause {
			m.inquiry = inquiry{m.askStore(), m.now}
		}
	}
}

// inquiryPause spaces out the questions to the store that a fenced peer gives rise to.
const inquiryPause = 30 * time.Second

// inquiry is the latest of those.
type inquiry struct {
	call CallID
	at   time.Time
}

// heedEpoch goes by what an epoch has ended, and never by its number alone, which may be another cluster's.
func (m *Member) heedEpoch(epoch member.Epoch) {
	if grant := m.stored.Grant; grant != nil && epoch.Ends(grant.Token, grant.Epoch) {
		m.endedBy(epoch.Number)
	}
}

// endedBy bars the data at once, and until a person lifts that. Zero is no epoch.
func (m *Member) endedBy(number int64) {
	if s := &m.stored; number != 0 && s.Grant != nil && s.SupersededBy == 0 {
		m.warn("epoch %d has begun, so this data is served no more; it is kept", number)
		m.store(func(s *Stored) { s.SupersededBy, s.Generation = number, 0 })
	}
}

// inquire asks the backup store for a fence. A healthy peer of the member's own epoch makes that needless, since
// one of them writes the backups.
func (m *Member) inquire(e *errand) CallID {
	if !m.disk.HasWAL || slices.ContainsFunc(e.peers, func(r *member.Report) bool { return r.Healthy() && r.Token == m.stored.Grant.Token }) {
		return 0
	}
	return m.askStore()
}

func (m *Member) askStore() CallID {
	grant, template := m.stored.Grant, m.template()
	if !m.mayRun() || template == nil || template.Backup == nil {
		return 0
	}
	return m.call(AskStore{member.Task{
		Kind: member.TaskCheckFence, Restore: member.Restore{From: template.Backup.Place}, Template: member.Template{Backup: template.Backup}, Token: grant.Token, Epoch: grant.Epoch,
	}})
}

// seal is a SealOrder that holds.
type seal struct {
	request string
	until   time.Time
}

func (m *Member) sealed(now time.Time) bool { return now.Before(m.seal.until) }

// obeySeal refuses an order that has come too late: a member with a leader needs no recovery.
func (m *Member) obeySeal(order member.SealOrder) error {
	switch grant := m.stored.Grant; {
	case order.Request == "":
		m.seal = seal{}
	case grant == nil || grant.Token != order.Token:
		return refuse("the order is for another epoch")
	case m.leader() != 0:
		return refuse("%s has a leader", m.config.Name)
	default:
		m.seal = seal{order.Request, m.now.Add(member.SealLength)}
		m.setGate(GateCut)
	}
	return nil
}
