package node

import (
	"cmp"
	"context"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/hosts/register"
	"quorate.dev/quorate/internal/wire/pki"
)

// renewalCheck is how often a host looks at its certificates with no news. It also catches a clock that was set.
const renewalCheck = time.Minute

// Provision brings a host's certificates up to date with the record, and renews those that have aged.
// It needs no other host, so a cluster that was off until they expired starts all the same.
func Provision(config member.Config, record *register.Record, now time.Time) error {
	dir := pki.Dir(config.CertDir)
	var offered pki.Authority
	if record != nil {
		offered = record.Authority
	}
	authority, err := dir.Refresh(offered, now)
	if err != nil {
		return err
	}
	return dir.Provide(register.Certificates(authority, config, record), now)
}

// follow keeps the host in step with what the record says besides the template.
func (n *Node) follow(ctx context.Context, seed *register.Record) {
	var said string
	for {
		err := n.takeUp(seed)
		if err != nil && err.Error() != said {
			said = err.Error()
			n.log.Error("the certificates are not up to date", "error", err)
		}
		select {
		case <-n.accepted:
		case <-time.After(renewalCheck):
		case <-ctx.Done():
			return
		}
	}
}

func (n *Node) takeUp(seed *register.Record) error {
	record := cmp.Or(n.acceptor.Copy().Record, seed)
	if record != nil {
		n.agent.Expect(record.Founding.Template(record.Template).Adoption)
	}
	defer n.agent.InspectCertificates()
	return Provision(n.config, record, time.Now())
}

// ProvisionAtStart is Provision with the newest record on the host, before the agent reads any certificate.
func ProvisionAtStart(config member.Config) error {
	known, _ := register.ReadCopy(config.RecordFile) // Without a record, the host's own files will do.
	if held, _ := register.ReadCopy(register.RecordPath(config.DataDir)); held.Supersedes(known) {
		known = held
	}
	return Provision(config, known.Record, time.Now())
}
