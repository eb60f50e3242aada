package lifecycle

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// survey is a reading of the peers. It has two rounds: the members that this one knows of, and then any
// that only those know of, since a member that has been down may have a stale list.
type survey struct {
	// ask is the latest round, and asked has the agents of both.
	ask    Ask
	asked  []member.Address
	second bool
	peers  []*member.Report
}

// knownMembers falls back on the grant's list until etcd has given one.
func (m *Member) knownMembers() member.Peers {
	if len(m.stored.Members) == 0 && m.stored.Grant != nil {
		return m.stored.Grant.Members
	}
	return m.stored.Members
}

func (m *Member) survey(members member.Peers, ask Ask) CallID {
	s := &survey{ask: ask, asked: []member.Address{m.config.Address}}
	m.nextRound(s, members)
	call := m.call(s.ask)
	m.surveys[call] = s
	return call
}

func (m *Member) nextRound(s *survey, members member.Peers) {
	s.ask.Agents = nil
	for _, address := range addressesOf(members, func(peer member.Peer) bool { return !m.isOld(peer.ID) }) {
		if !slices.Contains(s.asked, address) {
			s.ask.Agents, s.asked = append(s.ask.Agents, address), append(s.asked, address)
		}
	}
}

// surveysFurther reports whether a result is that of a first round, and a second has begun under the same
// call. At the end of a survey it makes the result that of the whole.
func (m *Member) surveysFurther(call CallID, result *Result) bool {
	s := m.surveys[call]
	if s == nil {
		return false
	}
	m.heedEpochs(result.Peers)
	s.peers = append(s.peers, keep(result.Peers, func(*member.Report) bool { return true })...)
	result.Peers = append(m.oldPeers(), s.peers...)
	if m.nextRound(s, quorum.Membership(result.Peers)); len(s.ask.Agents) > 0 && !s.second {
		s.second, m.ready.Calls = true, append(m.ready.Calls, Call{call, s.ask})
		return true
	}
	delete(m.surveys, call)
	return false
}

// keep returns the reports that are there and match.
func keep(reports []*member.Report, match func(*member.Report) bool) []*member.Report {
	return slices.DeleteFunc(slices.Clone(reports), func(r *member.Report) bool { return r == nil || !match(r) })
}

func addressesOf(members member.Peers, match func(member.Peer) bool) (addresses []member.Address) {
	for _, peer := range members {
		if !match(peer) {
			continue
		}
		if address, err := member.AddressOfPeer(peer.PeerURL); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// OldEndpoints are those of the members of a cluster that is being adopted, for as long as any is left.
// A host is told of the adoption, since an empty disk has no template to learn of it from.
func (m *Member) OldEndpoints(told *member.Adoption) []string {
	if !m.onHosts() {
		told = m.config.Template.Adoption
	}
	if told == nil || m.stored.Spent && !slices.ContainsFunc(m.stored.Members, func(peer member.Peer) bool { return m.isOld(peer.ID) }) {
		return nil
	}
	return told.Endpoints
}

// isOld reports whether a member has no agent. Before its grant, this one knows only those that it has seen.
func (m *Member) isOld(id member.ID) bool {
	if m.stored.Grant != nil {
		return slices.Contains(m.stored.Grant.Old, id)
	}
	return id != 0 && slices.ContainsFunc(m.old.Reports, func(r member.Report) bool { return r.ID == id })
}

// oldPeers are the old members that answered, as peers of this one.
func (m *Member) oldPeers() (peers []*member.Report) {
	for _, r := range m.old.Reports {
		if m.isOld(r.ID) {
			r.Token = cmp.Or(m.stored.Grant, &member.Grant{}).Token
			peers = append(peers, &r)
		}
	}
	return peers
}
