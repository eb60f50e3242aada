package register

import (
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/quorum"
)

// Life names one unbroken memory of an agent's promises. An agent that loses its copy gets a new one.
type Life string

// Keeper is an agent in one life. In its next it has forgotten what it promised and stored, so it is
// another keeper, which counts only once a majority have let it in.
type Keeper struct {
	member.Address
	// Life is empty until the agent has been heard from.
	Life Life `json:"life,omitempty"`
}

// Keepers is a set of agents of which a majority must take part in a change.
type Keepers []Keeper

// Addresses says where the keepers are.
func (k Keepers) Addresses() []member.Address {
	addresses := make([]member.Address, len(k))
	for i, keeper := range k {
		addresses[i] = keeper.Address
	}
	return addresses
}

// MovedTo is the set at other addresses, in which those who stay keep their lives.
func (k Keepers) MovedTo(addresses []member.Address) Keepers {
	moved := make(Keepers, len(addresses))
	for i, address := range addresses {
		moved[i].Address = address
		if was := slices.Index(k.Addresses(), address); was >= 0 {
			moved[i] = k[was]
		}
	}
	return moved
}

// answers has the life of each agent that granted a proposal.
type answers map[member.Address]Life

// suffice reports whether the answers meet every earlier and later quorum of each group. Where a
// majority have no life yet or have lost it, nothing short of everyone does.
func (a answers) suffice(groups ...Keepers) bool {
	for _, group := range groups {
		present, remembering := 0, 0
		for _, keeper := range group {
			if life, ok := a[keeper.Address]; ok {
				if present++; life == keeper.Life {
					remembering++
				}
			}
		}
		if len(group) == 0 || present < len(group) && remembering < quorum.Of(len(group)) {
			return false
		}
	}
	return true
}

// renew gives each keeper that answered its present life.
func (a answers) renew(group Keepers) Keepers {
	renewed := slices.Clone(group)
	for i, keeper := range group {
		if life, ok := a[keeper.Address]; ok {
			renewed[i].Life = life
		}
	}
	return renewed
}
