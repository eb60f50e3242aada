package sim

import (
	"slices"
	"strconv"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

// fakeStore is the API server, or the record that hosts keep.
type fakeStore struct {
	spec        fakeSpec
	founding    *plan.ClusterRecord
	recordedAt  time.Duration
	nextOrdinal int
	authority   fakeAuthority
}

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
	fakeAgent
	record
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
	generation             int64

	retiring, parked, stopping, discarded bool
	claimChanged, diskFull                bool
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

func (w *world) createHomes(step plan.CreateHomes, s *survey) {
	if w.store.nextOrdinal != step.First {
		return
	}
	w.store.nextOrdinal += len(step.Homes)
	for _, wanted := range step.Homes {
		h := &fakeHome{world: w, name: wanted.Name, zone: wanted.Zone, pinned: s.spec.Pinned, class: s.spec.class, files: w.store.authority}
		h.address = member.Address{Host: string(h.name), Port: member.DefaultPort}
		h.peerURL, h.nextTemplate = h.address.PeerURL(), s.template
		h.emptyDisk()
		w.homes = append(w.homes, h)
		h.respawn()
	}
}

func (h *fakeHome) fits(node *fakeNode) bool { return !node.dead && (!h.pinned || node.zone == h.zone) }

func (h *fakeHome) place() {
	if !h.kubernetes { // There is a host for every home.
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
	h.after(h.usually(3*time.Second, 20*time.Second), func() {
		if h.life != 0 || h.discarded || h.stopping || h.kubernetes && h.parked {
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
		if !h.kubernetes {
			h.instance = h.newInstance()
		}
		h.fakeAgent = fakeAgent{life: h.newID()}
		h.supervise()
	})
}

// kill ends the agent and its etcd. A pod that is not being deleted gets a new container.
func (h *fakeHome) kill() {
	h.fakeAgent = fakeAgent{}
	if h.stopping && !h.lost() {
		h.stopping, h.instance = false, ""
	}
	h.respawn()
}

func (h *fakeHome) lost() bool { return h.node != nil && h.node.dead }

func (h *fakeHome) discard() {
	if !h.retiring {
		return
	}
	h.checkDiscard()
	h.discarded, h.fakeAgent = true, fakeAgent{}
	h.homes = h.homesThat(func(o *fakeHome) bool { return o != h })
	if h.node != nil {
		h.node.home = nil
	}
	for _, other := range h.homes {
		other.respawn()
	}
}

func (h *fakeHome) park() {
	if h.parked, h.process = true, nil; h.kubernetes {
		h.halted = true
		h.deletePod()
	}
}

func (h *fakeHome) wake() {
	h.parked = false
	h.respawn()
	h.supervise()
}

// describe is the platform's part of an observation.
func (h *fakeHome) describe(spec fakeSpec) plan.Home {
	home := plan.Home{
		Name: h.name, Address: h.address, Zone: h.zone, Retiring: h.retiring, Parked: h.parked,
		Instance: h.instance, Stopping: h.stopping, Ready: h.ready, Problem: h.problem(),
	}
	if h.node != nil {
		home.Node, home.Zone = h.node.name, h.node.zone
	}
	if h.class != spec.class {
		home.Misfit = "its storage class differs"
	}
	if h.claimChanged {
		home.Damage = "its claim was replaced"
	}
	return home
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
