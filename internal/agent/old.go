package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/etcd/etcdlink"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/pki"
)

// oldMembers are the links to a cluster that is being adopted, whose members have no agents.
type oldMembers struct {
	mu    sync.Mutex
	links map[string]*etcdlink.Link
	// issued is that of the credentials that the links were made with.
	issued string
}

// Expect tells an agent on a host of an adoption, which an empty disk has no template to learn from.
func (a *Agent) Expect(adoption *member.Adoption) {
	a.update(func(f *facts) { f.adoption = adoption })
}

func (a *Agent) oldEndpoints() []string {
	adoption, stored := a.known().adoption, a.disk.State()
	if !a.onHosts() {
		adoption = a.config.Template.Adoption
	}
	if adoption == nil || stored.Spent && !slices.ContainsFunc(stored.Members, func(peer member.Peer) bool { return isOld(stored.Grant, peer.ID) }) {
		return nil
	}
	return adoption.Endpoints
}

func isOld(grant *member.Grant, id member.ID) bool {
	return grant != nil && slices.Contains(grant.Old, id)
}

func (a *Agent) oldLink(endpoint string) (*etcdlink.Link, error) {
	issued := a.known().issued
	a.old.mu.Lock()
	defer a.old.mu.Unlock()
	if a.old.issued != issued || a.old.links == nil {
		a.old.closeAll()
		a.old.issued = issued
	}
	if a.old.links[endpoint] == nil {
		link, err := etcdlink.DialOld(endpoint, pki.Old{Source: pki.Dir(a.config.CertDir)})
		if err != nil {
			return nil, err
		}
		a.old.links[endpoint] = link
	}
	return a.old.links[endpoint], nil
}

func (o *oldMembers) closeAll() {
	for _, link := range o.links {
		link.Close()
	}
	o.links = map[string]*etcdlink.Link{}
}

func (a *Agent) watchOld(ctx context.Context) {
	for pause := time.Duration(0); sleep(ctx, pause); pause = checkPeriod {
		a.checkOld(ctx)
		a.nudgeOldLeader(ctx)
	}
}

// checkOld asks every old member now.
func (a *Agent) checkOld(caller context.Context) {
	endpoints, began := a.oldEndpoints(), time.Now()
	if len(endpoints) == 0 && a.known().old == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), checkTimeout)
	defer cancel()
	var seen []member.Report
	if len(endpoints) > 0 {
		seen = make([]member.Report, len(endpoints))
	} else {
		a.old.mu.Lock()
		a.old.closeAll()
		a.old.mu.Unlock()
	}
	var group sync.WaitGroup
	for i, endpoint := range endpoints {
		group.Go(func() {
			link, err := a.oldLink(endpoint)
			seen[i] = etcdlink.DescribeOld(ctx, endpoint, link, err)
		})
	}
	group.Wait()
	a.update(func(f *facts) {
		if began.After(f.oldCheckedAt) {
			f.old, f.oldCheckedAt = seen, began
		}
	})
}

// oldPeers are the old members that answered, as peers of this one.
func (a *Agent) oldPeers() []*member.Report {
	var peers []*member.Report
	grant := a.disk.State().Grant
	for _, r := range a.known().old {
		if r.ID != 0 && (grant == nil || isOld(grant, r.ID)) {
			if grant != nil {
				r.Token = grant.Token
			}
			peers = append(peers, &r)
		}
	}
	return peers
}

// linkTo reaches this member's etcd, or an old member's.
func (a *Agent) linkTo(id member.ID) (*etcdlink.Link, error) {
	f := a.known()
	if f.run != nil && f.status.ID == id {
		return f.run.link, nil
	}
	endpoints := a.oldEndpoints()
	if i := slices.IndexFunc(f.old, func(r member.Report) bool { return r.ID == id }); i >= 0 && len(f.old) == len(endpoints) {
		return a.oldLink(endpoints[i])
	}
	return nil, agentapi.Refuse("the member %s cannot be reached", id)
}
