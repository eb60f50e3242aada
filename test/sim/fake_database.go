package sim

import (
	"cmp"
	"slices"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
)

const (
	quota    = 1 << 30
	liveData = 100 << 20
)

type alarm struct {
	kind string
	by   member.ID
}

func (e *fakeEtcd) inUse() int64 { return liveData + e.history }

func (e *fakeEtcd) raise(kind string, by member.ID) {
	if !slices.ContainsFunc(e.alarms, func(raised alarm) bool { return raised.kind == kind }) {
		e.alarms = append(e.alarms, alarm{kind, by})
	}
}

func (h *fakeHome) disarm(via member.ID, match func(alarm) bool) {
	if through := h.via(via); through != nil {
		through.group().alarms = slices.DeleteFunc(through.group().alarms, match)
	}
}

// compact turns history into free pages, on every member.
func (h *fakeHome) compact(revision int64) lifecycle.Result {
	if !h.healthy() {
		return lifecycle.Result{Err: errSilent}
	}
	if group := h.group(); revision != 0 {
		for _, o := range h.homesThat(group.holds) {
			o.disk.bloat += group.history
		}
		group.history = 0
	}
	return lifecycle.Result{Status: *h.status(), Disk: h.look()}
}

// defragment leaves etcd silent, and applying nothing.
func (h *fakeHome) defragment(done func(lifecycle.Result)) {
	p := h.process
	if p != nil {
		if !h.mayStopWithNoTurn() {
			h.checkStop(cmp.Or(h.announcedAt, h.now))
		}
		h.yielded, p.defragmenting = h.yielded || h.healthy(), true
	}
	h.later(h.lag(2*time.Second, 40*time.Second), func() {
		if p == nil || h.process != p {
			done(lifecycle.Result{Err: errSilent})
			return
		}
		p.defragmenting, h.disk.bloat = false, 0
		h.check()
		done(lifecycle.Result{Status: *h.status()})
	})
}

func (h *fakeHome) gatherHashes(work lifecycle.Hash) (answers []*member.Report) {
	for _, voter := range work.Voters {
		address, _ := member.AddressOfPeer(voter.PeerURL)
		if o := h.homeAt(address); o.answers(h.apiSide) && o.healthy() {
			hash := member.Hash{HashOrder: work.Order}
			if o.disk.altered {
				hash.Sum = uint32(o.disk.life)
			}
			o.step(lifecycle.Hashed{Run: o.launched, Hash: hash})
			answers = append(answers, &member.Report{Raft: member.Raft{ID: voter.ID}, Database: member.Database{Hash: hash}})
		}
	}
	return answers
}

// fillQuota is history that nobody has compacted.
func (h *fakeHome) fillQuota() {
	if h.healthy() && !h.store.adopting() {
		h.group().history = quota - liveData
		h.group().raise(member.AlarmNoSpace, h.disk.member)
	}
}

func (h *fakeHome) fragment() { h.disk.bloat = quota / 2 }

// alter changes the keys while etcd is down. Sometimes etcd's own check finds that too.
func (h *fakeHome) alter() {
	if !h.healthy() || h.store.adopting() {
		return
	}
	if h.disk.altered = true; h.oneIn(2) {
		h.group().raise(member.AlarmCorrupt, h.disk.member)
	}
	h.crash()
}
