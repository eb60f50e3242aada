package sim

import (
	"slices"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// fakeNode holds one member at a time, and that member's volume.
type fakeNode struct {
	name string
	zone member.Zone
	dead bool
	home *fakeHome
}

// fakeHome is a StatefulSet with its claim, or a host, and all that runs there.
type fakeHome struct {
	*world
	agent
	record
	fakeSpeed
	disk  fakeDisk
	files fakeAuthority
	// old is set for a member of a cluster that is being adopted. It has no agent, and no survey lists it.
	old bool

	name    member.Name
	address member.Address
	peerURL string
	// zone is where it was asked to be, which binds only if it is pinned.
	zone   member.Zone
	pinned bool
	class  int
	node   *fakeNode
	// template is what runs, and nextTemplate what the next pod gets.
	template, nextTemplate fakeTemplate
	instance               member.RunID
	// onExit tells the agent that its etcd has ended, and lastExit is how it last did.
	onExit   func(lifecycle.Exit)
	lastExit lifecycle.Exit

	parked, stopping, discarded bool
	claimChanged, diskFull      bool
	// unpowered counts the spells in which its site is down.
	unpowered int
	// ready follows the agent's state at readyAt.
	ready   bool
	readyAt time.Duration
	// Members hear only those on the same side, for raft and for the agents' API.
	raftSide, apiSide int
}

func (w *world) addNode(zone member.Zone) {
	w.nodes = append(w.nodes, &fakeNode{name: "node-" + strconv.Itoa(len(w.nodes)), zone: zone})
}

func (w *world) newInstance() member.RunID { return member.RunID("run-" + strconv.Itoa(w.newID())) }

func (w *world) homesThat(match func(*fakeHome) bool) []*fakeHome {
	return slices.DeleteFunc(slices.Clone(w.homes), func(h *fakeHome) bool { return !match(h) })
}

func (w *world) homeAt(address member.Address) *fakeHome {
	if i := slices.IndexFunc(w.homes, func(h *fakeHome) bool { return h.address == address }); i >= 0 {
		return w.homes[i]
	}
	return nil
}

// addHome makes the objects of a new entry of the roster, or boots its machine.
func (w *world) addHome(entry *plan.Entry, spec fakeSpec, template fakeTemplate) {
	entry.Address = member.Address{Host: string(entry.Name), Port: member.DefaultPort}
	h := &fakeHome{
		world: w, name: entry.Name, address: entry.Address, peerURL: entry.Address.PeerURL(), zone: entry.Zone,
		pinned: spec.Pinned, class: spec.class, files: w.store.authority, nextTemplate: template,
	}
	h.dropData()
	w.homes = append(w.homes, h)
	h.respawn()
}

func (h *fakeHome) retiring() bool {
	entry := h.store.Home(h.name)
	return entry != nil && entry.Retiring
}

func (h *fakeHome) fits(node *fakeNode) bool { return !node.dead && (!h.pinned || node.zone == h.zone) }

func (h *fakeHome) place() {
	if !h.kubernetes { // A host is its own node.
		h.addNode(h.zone)
	}
	for _, node := range h.nodes {
		if node.home == nil && h.fits(node) && (h.node == nil || node.zone == h.zone) {
			h.node = node
		}
	}
	if h.node != nil {
		h.node.home = h
	}
}

// respawn starts a pod or an agent after a moment, wherever there should be one and is none.
func (h *fakeHome) respawn() {
	h.after(h.lag(3*time.Second, 20*time.Second), func() {
		if h.life != 0 || h.discarded || h.unpowered > 0 || h.stopping || h.kubernetes && h.parked {
			return
		}
		if h.kubernetes && h.instance == "" && !h.old {
			h.files = h.store.authority
			if h.template = h.nextTemplate; h.template.flaw == forbidden {
				return
			}
			h.instance = h.newInstance()
		}
		if h.node == nil {
			h.place()
		}
		if h.node == nil || h.node.dead || h.kubernetes && h.template.flaw == noImage {
			return
		}
		if h.old {
			h.agent = agent{life: h.newID()}
			h.superviseOld()
		} else {
			h.startAgent()
		}
	})
}

// kill ends the agent and its etcd. A pod that is not being deleted gets a new container.
func (h *fakeHome) kill() {
	h.die()
	if h.stopping && !h.lost() {
		h.stopping, h.instance = false, ""
	}
	h.respawn()
}

func (h *fakeHome) die() {
	if h.agent, h.onExit = (agent{}), nil; h.disk.unlinked {
		h.dropData()
	}
}

func (h *fakeHome) lost() bool { return h.node != nil && h.node.dead }

func (h *fakeHome) discard() {
	if !h.retiring() || h.store.Home(h.name).Returning {
		return
	}
	h.checkDiscard()
	h.die()
	h.discarded, h.store.Homes = true, slices.DeleteFunc(h.store.Homes, func(entry plan.Entry) bool { return entry.Name == h.name })
	h.homes = h.homesThat(func(o *fakeHome) bool { return o != h })
	if h.node != nil {
		h.node.home = nil
	}
	for _, other := range h.homes {
		other.respawn()
	}
}

// park scales a StatefulSet to zero, and spares its pod the wait for a turn.
func (h *fakeHome) park() {
	h.parked = true
	h.deletePod()
	h.later(0, func() { h.obey(member.ShutdownOrder{}, func(error) {}) })
}

// newClaim is the UID of every claim that has been made again. The roster holds it only until it is noticed there.
const newClaim plan.ClaimUID = "new"

// describe is Kubernetes's part of an observation.
func (h *fakeHome) describe(home *plan.Home, s *survey) {
	home.Parked = h.parked && (h.instance == "" || h.lost() || s.spec.Replicas > 0)
	home.Instance, home.Stopping, home.Ready, home.Problem, home.Drift = h.instance, h.stopping, h.ready, h.problem(), drift(h.template, s.template)
	if h.node != nil {
		home.Node, home.Zone = h.node.name, h.node.zone
	}
	if h.class != s.spec.class {
		home.Misfit = "its storage class differs"
	}
	if h.claimChanged {
		home.Damage, home.Claim = "its claim was replaced", newClaim
	}
}

func drift(running, wanted fakeTemplate) plan.Drift {
	switch {
	case running.revision != wanted.revision || running.version != wanted.version || running.adopting != wanted.adopting:
		return plan.NeedsRestart
	case running.memory != wanted.memory:
		return plan.NeedsResize
	}
	return plan.Current
}
