package sim

import (
	"strconv"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// fakeAuthority is the peers' CAs, which are numbered, and also the files that were issued from them.
type fakeAuthority struct {
	serial, ca       int
	phase            member.Phase
	consent, adopted bool
	inherited        member.Digest
}

// fakeTrust is the first and the last of the CAs that are trusted.
type fakeTrust struct{ first, last int }

func (a fakeAuthority) stage() member.Issuance { return member.Issuance(strconv.Itoa(a.serial) + "-0") }

func (a fakeAuthority) rotation() member.Rotation {
	return member.Rotation{Issuance: a.stage(), Phase: a.phase, NeedsConsent: a.phase != "" && !a.consent, OldPeerCA: a.adopted, Inherited: a.inherited}
}

func (a fakeAuthority) signer() int {
	if a.phase == member.Reissuing || a.phase == member.Dropping {
		return a.ca + 1
	}
	return a.ca
}

func (a fakeAuthority) trust() fakeTrust {
	switch a.phase {
	case "":
		return fakeTrust{a.ca, a.ca}
	case member.Dropping:
		return fakeTrust{a.ca + 1, a.ca + 1}
	default:
		return fakeTrust{a.ca, a.ca + 1}
	}
}

func (w *world) changeAuthority(change func(*fakeAuthority)) {
	change(&w.store.authority)
	w.store.authority.serial++
	w.logf("CAs %+v", w.store.authority)
	for _, h := range w.homes {
		h.fetchFiles()
	}
}

func (w *world) rotate() {
	if w.store.authority.phase == "" {
		w.changeAuthority(func(a *fakeAuthority) { a.phase = member.Trusting })
	}
}

func (w *world) consent() {
	if w.store.authority.rotation().NeedsConsent && w.store.authority.phase == member.Reissuing {
		w.changeAuthority(func(a *fakeAuthority) { a.consent = true })
	}
}

func (w *world) advanceRotation(step plan.AdvanceRotation) {
	if w.store.authority.stage() != step.Reached {
		return
	}
	w.changeAuthority(func(a *fakeAuthority) {
		switch a.phase {
		case member.Trusting:
			a.phase = member.Reissuing
			w.after(w.within(time.Minute), w.consent)
		case member.Reissuing:
			a.phase = member.Dropping
		default:
			*a = fakeAuthority{serial: a.serial, ca: a.signer(), inherited: a.inherited}
			w.count("rotation completes")
		}
	})
}

// fetchFiles is a kubelet that syncs a Secret, or a host that gets the record. Neither works while cut off.
func (h *fakeHome) fetchFiles() {
	h.after(h.usually(5*time.Second, 90*time.Second), func() {
		switch {
		case h.old || h.discarded || h.lost() || h.files == h.store.authority:
		case !h.answers(0):
			h.fetchFiles()
		default:
			h.files = h.store.authority
			h.checkTrust()
		}
	})
}

// trusts is what etcd loaded when it started, or else what it would load.
func (h *fakeHome) trusts(o *fakeHome) bool {
	trust := h.files.trust()
	if h.process != nil {
		trust = h.process.trust
	}
	return trust.first <= o.files.signer() && o.files.signer() <= trust.last
}

// checkTrust includes members that are down. On a host, one that is cut off cannot even get new files.
func (h *fakeHome) checkTrust() {
	counts := func(o *fakeHome) bool { return !o.old && !o.lost() && o.inMemberList() }
	for _, o := range h.homes {
		if o != h && counts(h) && counts(o) && (!h.trusts(o) || !o.trusts(h)) {
			h.violate(PeersTrustEachOther, "%s has the files of %+v, and is cut off from %s", h.name, h.files, o.name)
		}
	}
}
