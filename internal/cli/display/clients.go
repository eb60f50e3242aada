package display

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"quorate.dev/quorate/internal/core/member"
)

// Clients is the result of `clients`, in its JSON form.
type Clients struct {
	Clients []Client            `json:"clients"`
	Writers []member.UserWrites `json:"writers"`
	Notes   []string            `json:"notes,omitempty"`
}

// Client is one address, over all the gates. Name is its pod or its node, on Kubernetes.
type Client struct {
	member.Traffic
	Name string `json:"name,omitempty"`
}

// ClientsOf adds up what the gates have seen, and keeps the busiest.
func ClientsOf(gates [][]member.Traffic, limit int) []Client {
	sums := map[string]member.Traffic{}
	for _, t := range slices.Concat(gates...) {
		sum := sums[t.Address]
		sums[t.Address] = member.Traffic{
			Address: t.Address, Connections: sum.Connections + t.Connections, Opened: sum.Opened + t.Opened, Sent: sum.Sent + t.Sent,
			Received: sum.Received + t.Received, SendRate: sum.SendRate + t.SendRate, ReceiveRate: sum.ReceiveRate + t.ReceiveRate,
		}
	}
	clients := []Client{}
	for _, traffic := range slices.SortedFunc(maps.Values(sums), member.Busier)[:min(len(sums), limit)] {
		clients = append(clients, Client{Traffic: traffic})
	}
	return clients
}

func clientTable(clients []Client) string {
	var rows [][]string
	for _, c := range clients {
		name := line(c.Address)
		if c.Name != "" {
			name += " " + line(c.Name)
		}
		rows = append(rows, []string{name, fmt.Sprint(c.Connections), fmt.Sprint(c.Opened), Bytes(c.SendRate), Bytes(c.ReceiveRate), Bytes(c.Sent), Bytes(c.Received)})
	}
	return Table([]string{"CLIENT", "CONNECTIONS", "OPENED", "SENDS/S", "RECEIVES/S", "SENT", "RECEIVED"}, rows)
}

// Busiest is the end of `top`. It leaves out clients that have gone.
func Busiest(clients []Client) string {
	if clients = slices.DeleteFunc(slices.Clone(clients), func(c Client) bool { return c.Connections+c.SendRate == 0 }); len(clients) == 0 {
		return ""
	}
	return "\n" + clientTable(clients)
}

func (c Clients) String() string {
	text := "No client has connected.\n"
	if len(c.Clients) > 0 {
		text = clientTable(c.Clients)
	}
	var rows [][]string
	for _, w := range c.Writers {
		rows = append(rows, []string{cmp.Or(member.Key(w.User).String(), "(no name)"), fmt.Sprint(w.Requests), Bytes(w.Bytes), w.Prefix.String()})
	}
	if len(rows) > 0 {
		text += "\n" + Table([]string{"USER", "RECENT-WRITES", "BYTES", "MOSTLY-UNDER"}, rows)
	}
	if len(c.Notes) > 0 {
		text += withNotes(member.TaskResult{Notes: c.Notes}, "")
	}
	return text
}
