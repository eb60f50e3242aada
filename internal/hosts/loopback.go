package hosts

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

// AddLocalHosts takes a CreateHomes step on loopback, unless it has been taken.
func (r *Record) AddLocalHosts(step plan.CreateHomes) error {
	if r.NextOrdinal != step.First {
		return nil
	}
	for _, home := range step.Homes {
		address, err := freeAddress(r.everyone())
		if err != nil {
			return err
		}
		r.Hosts = append(r.Hosts, Host{Name: home.Name, Address: address, Zone: home.Zone})
		r.NextOrdinal++
	}
	return nil
}

// freeAddress picks an aligned block, so that the closed gate of another cluster is never taken for a free port.
func freeAddress(taken []member.Address) (member.Address, error) {
	for range portAttempts {
		block := rand.N((lastPort - firstPort) / member.PortsPerMember)
		address := member.Address{Host: loopback, Port: firstPort + block*member.PortsPerMember}
		if !slices.Contains(taken, address) && CheckPorts(address) == nil {
			return address, nil
		}
	}
	return member.Address{}, fmt.Errorf("no four free ports were found between %d and %d", firstPort, lastPort)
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
