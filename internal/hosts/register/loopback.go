package register

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/core/plan"
)

const (
	loopback = "127.0.0.1"
	// Local members take ports below those that kernels give to outgoing connections.
	firstPort, lastPort = 20000, 32000
	portAttempts        = 200
)

// EditRoster changes the roster, and gives each new home free ports on loopback. `quorate up` then starts its agent.
func (r *Record) EditRoster(edit func(*plan.Roster)) (err error) {
	known := len(r.Homes)
	if edit(&r.Roster); r.Dedicated && len(r.Homes) > known {
		return errors.New("a machine is added by listing it in spec.hosts")
	}
	for i := known; i < len(r.Homes) && err == nil; i++ {
		r.Homes[i].Address, err = freeAddress(r.everyone())
	}
	return err
}

// freeAddress picks an aligned block, so that the closed gate of another cluster is never taken for a free port.
func freeAddress(taken []member.Address) (member.Address, error) {
	for range portAttempts {
		block := rand.N((lastPort - firstPort) / member.PortsPerMember)
		address := member.Address{Host: loopback, Port: firstPort + block*member.PortsPerMember}
		if !slices.Contains(taken, address) && unclaimed(address) {
			return address, nil
		}
	}
	return member.Address{}, fmt.Errorf("no four free ports were found between %d and %d", firstPort, lastPort)
}

func unclaimed(address member.Address) bool {
	release, err := ReservePorts(address)
	if err != nil {
		return false
	}
	defer release()
	return CheckPorts(address) == nil
}

// ReservePorts keeps other local clusters from choosing a member's ports while it is down. It holds one of them in UDP,
// which no member uses.
func ReservePorts(address member.Address) (release func(), err error) {
	socket, err := new(net.ListenConfig).ListenPacket(context.Background(), "udp", address.Agent())
	if err != nil {
		return nil, err
	}
	return func() { _ = socket.Close() }, nil
}

// CheckPorts says which of a member's ports cannot be bound.
func CheckPorts(address member.Address) error {
	for _, port := range []string{address.Client(), address.Peer(), address.Probe(), address.Agent()} {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", port)
		if cause := (*net.OpError)(nil); errors.As(err, &cause) {
			return fmt.Errorf("%s: %w", port, errors.Unwrap(cause.Err))
		} else if err != nil {
			return err
		}
		_ = listener.Close()
	}
	return nil
}
