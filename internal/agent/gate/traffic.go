package gate

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"quorate.dev/quorate/internal/core/member"
)

const (
	// ratePeriod is what rates are measured over, and meterMemory how long a client that has gone is remembered.
	ratePeriod  = 3 * time.Second
	meterMemory = time.Hour
	maxListed   = 1000
)

func addressOf(client net.Conn) netip.Addr {
	from, _ := netip.ParseAddrPort(client.RemoteAddr().String())
	return from.Addr().Unmap()
}

// meters has one for each client address. Those beyond maxRemembered share that of the zero address.
type meters struct {
	mu         sync.Mutex
	byAddress  map[netip.Addr]*meter
	measuredAt time.Time
}

type meter struct {
	connections, sent, received atomic.Int64
	// The rest is guarded by the mutex of the meters.
	opened   int64
	measured member.Traffic
	lastSeen time.Time
}

func (m *meters) open(address netip.Addr) *meter {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byAddress == nil {
		m.byAddress = map[netip.Addr]*meter{}
	} else if m.byAddress[address] == nil && len(m.byAddress) >= maxRemembered {
		address = netip.Addr{}
	}
	if m.byAddress[address] == nil {
		m.byAddress[address] = &meter{}
	}
	found := m.byAddress[address]
	found.connections.Add(1)
	found.opened, found.lastSeen = found.opened+1, time.Now()
	return found
}

func (m *meter) read() member.Traffic {
	now := m.measured
	now.Connections, now.Opened, now.Sent, now.Received = m.connections.Load(), m.opened, m.sent.Load(), m.received.Load()
	return now
}

// MeasureTraffic keeps the clients' rates current. It is to be called about every second.
func (g *Gate) MeasureTraffic(at time.Time) {
	m := &g.meters
	m.mu.Lock()
	defer m.mu.Unlock()
	span := at.Sub(m.measuredAt)
	if span < ratePeriod {
		return
	}
	m.measuredAt = at
	for address, meter := range m.byAddress {
		now := meter.read()
		now.SendRate, now.ReceiveRate = int64(float64(now.Sent-meter.measured.Sent)/span.Seconds()), int64(float64(now.Received-meter.measured.Received)/span.Seconds())
		if meter.measured = now; now.Connections > 0 {
			meter.lastSeen = at
		} else if at.Sub(meter.lastSeen) > meterMemory {
			delete(m.byAddress, address)
		}
	}
}

// Traffic lists the busiest clients.
func (g *Gate) Traffic() (clients []member.Traffic) {
	g.meters.mu.Lock()
	defer g.meters.mu.Unlock()
	for address, meter := range g.meters.byAddress {
		client := meter.read()
		if client.Address = "others"; address.IsValid() {
			client.Address = address.String()
		}
		clients = append(clients, client)
	}
	slices.SortFunc(clients, member.Busier)
	return clients[:min(len(clients), maxListed)]
}
