package lifecycle

import "quorate.dev/quorate/internal/core/member"

// heedEpochs reads every report that the member gets for news of a later epoch. Reports may be nil.
func (m *Member) heedEpochs(peers []*member.Report) {
	for _, peer := range peers {
		if peer != nil {
			m.heedEpoch(peer.Epoch)
		}
	}
}

// heedEpoch bars data whose epoch has ended, at once and for good. Only an epoch that names this one's token
// ends it: a higher number may belong to another cluster.
func (m *Member) heedEpoch(epoch member.Epoch) {
	if s := &m.stored; s.Grant != nil && s.SupersededBy == 0 && epoch.Ended(s.Grant.Token) {
		m.warn("epoch %d has begun, so this data is served no more; it is kept", epoch.Number)
		m.store(func(s *Stored) { s.SupersededBy, s.Generation = epoch.Number, 0 })
	}
}
