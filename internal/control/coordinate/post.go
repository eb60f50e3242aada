package coordinate

import (
	"context"
	"errors"
	"sync"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
)

// Letter is an order, and whose agent it is for.
type Letter struct {
	To    member.Name
	Order member.Order
	// route leaves the answer unread: the next survey shows what came of the order.
	route agentapi.Route[member.Order, agentapi.Done]
}

// To addresses an order.
func To[In member.Order, Out any](name member.Name, route agentapi.Route[In, Out], order In) Letter {
	return Letter{To: name, Order: order, route: agentapi.Route[member.Order, agentapi.Done](route)}
}

// ToAll addresses one order to several members.
func ToAll[In member.Order, Out any](names []member.Name, route agentapi.Route[In, Out], order In) (letters []Letter) {
	for _, name := range names {
		letters = append(letters, To(name, route, order))
	}
	return letters
}

// Post delivers letters over the agents' API.
func Post(ctx context.Context, seen Survey, letters ...Letter) error {
	failures := make([]error, len(letters))
	var group sync.WaitGroup
	for i, letter := range letters {
		group.Go(func() { _, failures[i] = Call(ctx, seen, letter.To, letter.route, letter.Order) })
	}
	group.Wait()
	return errors.Join(failures...)
}

// Call gives one member an order, unless an agent might drop one of its fields.
func Call[In member.Order, Out any](ctx context.Context, seen Survey, to member.Name, route agentapi.Route[In, Out], order In) (out Out, err error) {
	if err := seen.Admit(to, order); err != nil {
		return out, err
	}
	return route.Call(ctx, seen.Agents[to], order)
}
