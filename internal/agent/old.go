package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"quorate.dev/quorate/internal/core/lifecycle"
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
	for pause := time.Duration(0); sleep(ctx, pause); pause = lifecycle.CheckPeriod {
		a.checkOld(ctx)
		a.nudgeOldLeader(ctx)
	}
}

// oldMembers returns their endpoints, and what was last seen at each.
func (a *Agent) oldMembers() ([]string, []member.Report) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.member.OldEndpoints(a.facts.adoption), a.published.Old
}

// checkOld asks every old member now.
func (a *Agent) checkOld(caller context.Context) {
	endpoints, before := a.oldMembers()
	if len(endpoints) == 0 && before == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), checkTimeout)
	defer cancel()
	seen := lifecycle.SawOld{At: time.Now()}
	if len(endpoints) > 0 {
		seen.Reports = make([]member.Report, len(endpoints))
	} else {
		a.old.mu.Lock()
		a.old.closeAll()
		a.old.mu.Unlock()
	}
	var group sync.WaitGroup
	for i, endpoint := range endpoints {
		group.Go(func() {
			link, err := a.oldLink(endpoint)
			seen.Reports[i] = etcdlink.DescribeOld(ctx, endpoint, link, err)
		})
	}
	group.Wait()
	a.step(seen)
}

// linkTo reaches this member's etcd, or an old member's.
func (a *Agent) linkTo(id member.ID) (*etcdlink.Link, error) {
	if r := a.known().run; r != nil && a.disk.State().ID == id {
		return r.link, nil
	}
	endpoints, seen := a.oldMembers()
	if i := slices.IndexFunc(seen, func(r member.Report) bool { return r.ID == id }); i >= 0 && len(seen) == len(endpoints) {
		return a.oldLink(endpoints[i])
	}
	return nil, agentapi.Refuse("the member %s cannot be reached", id)
}
