package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"quorate.dev/quorate/internal/agent/backups"
	"quorate.dev/quorate/internal/agent/disk"
	"quorate.dev/quorate/internal/core/member"
	"quorate.dev/quorate/internal/wire/agentapi"
	"quorate.dev/quorate/internal/wire/observe"
)

// epochSurvey bounds the question that a starting agent puts to its peers, any of which may be down.
const epochSurvey = 300 * time.Millisecond

// admitEpoch refuses an order from an earlier epoch. It reports true for one from a later epoch, whose
// term and generation cannot be compared with those that this agent knows.
func (a *Agent) admitEpoch(fence member.Fence) (later bool, err error) {
	stored := a.disk.State()
	if known := stored.KnownEpoch(); fence != (member.Fence{}) && fence.Epoch < known {
		return false, agentapi.Refuse("the order is of epoch %d, and the epoch is now %d", fence.Epoch, known)
	}
	return stored.Grant != nil && fence.Epoch > stored.Grant.Epoch.Number, nil
}

func (a *Agent) obeySupersede(_ context.Context, order member.SupersedeOrder) error {
	a.heedEpoch(order.Epoch)
	return nil
}

func (a *Agent) heedEpochs(peers []*member.Report) {
	for _, peer := range peers {
		if peer != nil {
			a.heedEpoch(peer.Epoch)
		}
	}
}

// heedEpoch stops serving data whose epoch has ended, at once and for good. It takes no turn: the quorum
// that it breaks is the point.
func (a *Agent) heedEpoch(epoch member.Epoch) {
	ended := func(s disk.State) bool { return s.Grant != nil && s.SupersededBy == 0 && epoch.Ended(s.Grant.Token) }
	if !ended(a.disk.State()) {
		return
	}
	a.log.Warn("a later epoch has begun, so this data is served no more; it is kept", "epoch", epoch.Number)
	a.store(func(s *disk.State) {
		if ended(*s) {
			s.SupersededBy, s.Generation = epoch.Number, 0
		}
	})
	if a.disk.State().SupersededBy != 0 {
		a.halt()
	}
}

// prepareEpoch comes before each start of etcd. A majority that was down during a recovery would
// otherwise serve its old data until a coordinator found it.
func (a *Agent) prepareEpoch(ctx context.Context, stored disk.State) error {
	if stored.Grant.Staged && !a.disk.HasData() {
		err := a.backups.Install(stored.Grant.Token, a.disk.EtcdDir())
		if errors.Is(err, backups.ErrNotStaged) {
			return refuseStart(member.Corrupt, err.Error())
		}
		return err
	}
	if !a.disk.HasData() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, epochSurvey)
	defer cancel()
	if a.heedEpochs(a.readPeers(ctx, stored.Members, observe.Cached)); a.disk.State().SupersededBy != 0 {
		return errors.New("its epoch has ended")
	}
	return nil
}

// obeyStartEpoch is the one order that replaces data with no healthy member to vouch for it. The staged
// data is its warrant: only a restore or a recovery that a person asked for has made any.
func (a *Agent) obeyStartEpoch(_ context.Context, order member.StartEpochOrder) error {
	if err := a.begin(order.Fence); err != nil {
		return err
	}
	defer a.done()
	grant := order.Grant
	switch stored := a.disk.State(); {
	case stored.Grant != nil && stored.Grant.Token == grant.Token:
		return nil
	case !a.backups.HasStaged(grant.Token):
		return agentapi.Refuse("%v", backups.ErrNotStaged)
	case a.onHosts() && order.Template == nil:
		return errors.New("on hosts, a new epoch needs a template")
	}
	a.stopAtOnce()
	if err := a.startAfresh(); err != nil {
		return fmt.Errorf("make way for the new epoch: %w", err)
	}
	order.Grant.Disk = a.disk.State().Disk
	return a.acceptGrant(member.GrantOrder(order))
}
